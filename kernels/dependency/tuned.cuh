// summary: A counter that some blocks signal and others wait on. It needs no reset.
// type: bl::dependency::Tuned
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// tunables: max_waiters=32
#pragma once

#include "../platform/increment.cuh"
#include "../support/signal_counts.cuh"

namespace bl::dependency {

// It keeps nothing between calls, so make one wherever it is needed.
template <u32 max_waiters = 32, class Threads = WholeBlock> class Tuned {
 public:
  using State = SignalCounts<max_waiters>;

  BL_DEVICE explicit Tuned(State* state, Threads threads = {}) : state_(state), threads_(threads) {}

  BL_DEVICE void signal() {
    threads_.sync();  // one thread signals for the block, once all of it has written
    if (threads_.rank() == 0) increment(&state_->sent.value);  // which releases those writes
  }

  // Waits for the next `signals` signals. Every one of the `waiters` sees every signal.
  BL_DEVICE void wait(u32 signals, BlockSubset waiters = {0, 1}) {
    if (in_first_warp(threads_)) {
      const u32* sent = &state_->sent.value;
      const u32 taken = state_->taken_by(waiters);
      // The first poll travels with the load above, in case the signals are already there.
      const u32 seen = load<Scope::device, poll_load_order<Order::acquire>>(sent);
      const u32 goal = state_->take(taken + signals, waiters);
      const bool is_done = warp_all(Reached{}(seen, goal), warp_size());
      if (is_done) finish_poll<Scope::device, Order::acquire>();
      else warp_wait_until<Scope::device, Order::acquire>(sent, Reached{}, goal);
    }
    threads_.sync();
  }

 private:
  State* state_;
  Threads threads_;
};

}  // namespace bl::dependency
