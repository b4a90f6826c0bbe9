// summary: CUTLASS's GenericBarrier, as stream-K uses it: arrive_inc and wait_eq.
// type: bl::dependency::Cutlass
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..65535
// dimensions: 1
// tunables: max_waiters=32
// needs: cutlass
#pragma once

#include <cutlass/barrier.h>

#include "../support/signal_counts.cuh"

namespace bl::dependency {

// CUTLASS leaves it to the host to clear a flag. This counts on instead, which spares a launch.
template <u32 max_waiters = 32> class Cutlass {
 public:
  using State = SignalCounts<max_waiters>;

  BL_DEVICE explicit Cutlass(State* state) : state_(state) {}

  BL_DEVICE void signal() { cutlass::Barrier::arrive_inc(&state_->sent, threadIdx.x, 0); }

  BL_DEVICE void wait(u32 signals, BlockSubset waiters = {0, 1}) {
    u32 goal = 0;
    if (threadIdx.x < warp_size())
      goal = state_->take(state_->taken_by(waiters) + signals, waiters);
    cutlass::Barrier::wait_eq(&state_->sent, threadIdx.x, 0, goal);
  }

 private:
  State* state_;
};

}  // namespace bl::dependency
