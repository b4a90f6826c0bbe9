// summary: Dissemination: in step k, each block signals the block 2^k after it.
// type: bl::grid::Dissemination
// orders: all memory
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..8192
// tunables: backoff_ns=0, padding_bytes=32
#pragma once

#include "../support/flag.cuh"

namespace bl::grid {

template <int backoff_ns = 0, int padding_bytes = 32> class Dissemination {
 public:
  struct State { Padded<u32, padding_bytes> flags[max_flags]; };

  BL_DEVICE explicit Dissemination(State* state) : state_(state) {
    if (thread_rank() == 0) steps_ = load<Scope::device>(&state->flags[block_rank()].value);
  }

  // A flag counts its block's steps over all rounds, so one flag serves every step.
  BL_DEVICE void sync() {
    sync_block();  // thread 0 speaks for the block only once all of it has written
    const u32 blocks = grid_blocks(), self = block_rank();
    for (u32 distance = 1; thread_rank() == 0 && distance < blocks; distance *= 2) {
      const u32 before = self >= distance ? self - distance : self + blocks - distance;
      raise_flag(&state_->flags[self].value, ++steps_);
      await_flag(&state_->flags[before].value, steps_, backoff_ns);
    }
    sync_block();
  }

 private:
  State* state_;
  u32 steps_ = 0;
};

}  // namespace bl::grid
