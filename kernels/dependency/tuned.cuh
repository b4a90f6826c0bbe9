// summary: A counter that some blocks signal and others wait on. It needs no reset.
// type: bl::dependency::Tuned
// orders: all memory
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..65535
// tunables: max_waiters=32
#pragma once

#include "../support/signal_counts.cuh"

namespace bl::dependency {

// It keeps nothing between calls, so make one wherever it is needed.
template <u32 max_waiters = 32, class Threads = WholeBlock> class Tuned {
 public:
  using State = SignalCounts<max_waiters>;

  BL_DEVICE explicit Tuned(State* state, Threads threads = {}) : state_(state), threads_(threads) {}

  BL_DEVICE void signal() {
    threads_.sync();  // one thread signals for the block, once all of it has written
    if (threads_.rank() == 0) add<Scope::device, Order::release>(&state_->sent.value, 1);
  }

  // Waits for the next `signals` signals. Every one of the `waiters` sees every signal.
  BL_DEVICE void wait(u32 signals, BlockSubset waiters = {0, 1}) {
    if (in_first_warp(threads_)) {
      // The first poll does not need the goal, so the two loads travel together.
      const u32 goal = state_->goal(signals, waiters);
      warp_wait_until<Scope::device, Order::acquire>(&state_->sent.value, Reached{}, goal);
      state_->take_up_to(goal, waiters);
    }
    threads_.sync();
  }

 private:
  State* state_;
  Threads threads_;
};

}  // namespace bl::dependency
