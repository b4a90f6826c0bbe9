// summary: Dissemination: in step k, each block signals the block 2^k after it.
// type: bl::grid::Dissemination
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..8192
// tunables: backoff_ns=0, padding_bytes=32
#pragma once

#include "../support/flag.cuh"

namespace bl::grid {

template <int backoff_ns = 0, int padding_bytes = 32> class Dissemination {
 public:
  using State = BlockFlags<padding_bytes>;

  BL_DEVICE explicit Dissemination(State* state) : flags_(*state) {}
  Dissemination(const Dissemination&) = delete;  // a copy would count rounds of its own

  // A flag counts its block's steps over all rounds, so one flag serves every step.
  BL_DEVICE void sync() {
    if (!started_) steps_ = flags_.resume();
    started_ = true;
    sync_block();  // thread 0 speaks for the block only once all of it has written
    const u32 blocks = grid_blocks(), self = block_rank();
    for (u32 distance = 1; thread_rank() == 0 && distance < blocks; distance *= 2) {
      const u32 before = self >= distance ? self - distance : self + blocks - distance;
      raise_flag(flags_.of(self), ++steps_);
      await_flag(flags_.of(before), steps_, backoff_ns);
    }
    sync_block();
  }

 private:
  State& flags_;
  u32 steps_ = 0;
  bool started_ = false;
};

}  // namespace bl::grid
