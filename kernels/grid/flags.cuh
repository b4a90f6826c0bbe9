// summary: A flag for each block, and every block polls them all. No atomics.
// type: bl::grid::Flags
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..8192
// tunables: backoff_ns=0, padding_bytes=4
#pragma once

#include "../support/flag.cuh"

namespace bl::grid {

template <int backoff_ns = 0, int padding_bytes = 4> class Flags {
 public:
  using State = BlockFlags<padding_bytes>;

  BL_DEVICE explicit Flags(State* state) : flags_(*state) {}
  Flags(const Flags&) = delete;  // a copy would count rounds of its own

  BL_DEVICE void arrive() {
    if (threads_ == 0) {
      threads_ = count_remaining_threads();
      round_ = flags_.resume();
    }
    sync_block();  // thread 0 speaks for the block only once all of it has written
    ++round_;
    if (thread_rank() == 0) raise_flag(flags_.of(block_rank()), round_);
  }

  BL_DEVICE void wait() {
    for (u32 peer = thread_rank(); peer < grid_blocks(); peer += threads_)
      await_flag(flags_.of(peer), round_, backoff_ns);
    sync_block();
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  State& flags_;
  u32 round_ = 0;
  u32 threads_ = 0;  // those that poll; 0 until the first round
};

}  // namespace bl::grid
