// summary: Arrivals climb a tree of flags, and the root releases everyone through one more.
// type: bl::grid::Tree
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..8192
// tunables: radix=32, backoff_ns=0, padding_bytes=32
#pragma once

#include "../support/flag.cuh"

namespace bl::grid {

template <int radix = 32, int backoff_ns = 0, int padding_bytes = 32> class Tree {
  static_assert(radix >= 1, "radix must be at least 1");

 public:
  using State = BlockFlags<padding_bytes>;

  BL_DEVICE explicit Tree(State* state) : flags_(*state) {}
  Tree(const Tree&) = delete;  // a copy would count rounds of its own

  // The root's flag says that the whole tree has arrived, so it is also the release.
  BL_DEVICE void sync() {
    if (threads_ == 0) {
      threads_ = count_remaining_threads();
      round_ = flags_.resume();
    }
    ++round_;
    const u32 first_child = block_rank() * radix + 1;
    const u32 end = least(first_child + radix, grid_blocks());
    for (u32 child = first_child + thread_rank(); child < end; child += threads_)
      await_flag(flags_.of(child), round_, backoff_ns);
    sync_block();  // the block and all its subtrees have written
    if (thread_rank() == 0) {
      raise_flag(flags_.of(block_rank()), round_);
      if (block_rank() != 0) await_flag(flags_.of(0), round_, backoff_ns);
    }
    sync_block();
  }

 private:
  State& flags_;
  u32 round_ = 0;
  u32 threads_ = 0;  // those that poll; 0 until the first round
};

}  // namespace bl::grid
