// summary: CUTLASS's GenericBarrier, as stream-K uses it: the highest rank waits for the others.
// type: bl::last_block::CutlassBarrier
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..65535
// dimensions: 1
// needs: cutlass
#pragma once

#include <cutlass/barrier.h>

#include "../platform/platform.cuh"

namespace bl::last_block {

class CutlassBarrier {
 public:
  struct State { u32 flag; };

  BL_DEVICE explicit CutlassBarrier(State* state) : flag_(&state->flag) {}

  BL_DEVICE bool arrive(u32 blocks, u32 rank) {
    if (rank != blocks - 1) {
      cutlass::Barrier::arrive_inc(flag_, threadIdx.x, 0);
      return false;
    }
    // wait_eq_reset would clear the flag too, but it polls with atomics and does not acquire.
    cutlass::Barrier::wait_eq(flag_, threadIdx.x, 0, blocks - 1);
    if (threadIdx.x == 0) store<Scope::device>(flag_, 0);
    return true;
  }

 private:
  u32* flag_;
};

}  // namespace bl::last_block
