// summary: A flag for each block, and every block polls them all. No atomics.
// type: bl::grid::Flags
// orders: all memory
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..8192
// tunables: backoff_ns=0, padding_bytes=4
#pragma once

#include "../support/flag.cuh"

namespace bl::grid {

template <int backoff_ns = 0, int padding_bytes = 4> class Flags {
 public:
  struct State { Padded<u32, padding_bytes> flags[max_flags]; };

  BL_DEVICE explicit Flags(State* state)
      : state_(state), round_(load<Scope::device>(&state->flags[block_rank()].value)) {}

  BL_DEVICE void arrive() {
    sync_block();  // thread 0 speaks for the block only once all of it has written
    ++round_;
    if (thread_rank() == 0) raise_flag(&state_->flags[block_rank()].value, round_);
  }

  BL_DEVICE void wait() {
    for (u32 peer = thread_rank(); peer < grid_blocks(); peer += block_threads())
      await_flag(&state_->flags[peer].value, round_, backoff_ns);
    sync_block();
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  State* state_;
  u32 round_;
};

}  // namespace bl::grid
