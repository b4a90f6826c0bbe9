// summary: One counter, with one release fence before it and one acquire fence after.
// type: bl::grid::Counter
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// tunables: backoff_ns=0
#pragma once

#include "../support/tally.cuh"

namespace bl::grid {

template <int backoff_ns = 0> class Counter {
 public:
  struct State { u32 tally; };

  BL_DEVICE explicit Counter(State* state) : tally_(&state->tally) {}
  Counter(const Counter&) = delete;  // a copy would count rounds of its own

  BL_DEVICE void arrive() {
    sync_block();  // thread 0 speaks for the block only once all of it has written
    if (thread_rank() != 0) return;
    // This round cannot end without this block, so the tally still names it.
    if (!started_) goal_ = load<Scope::device>(tally_);
    started_ = true;
    fence<Scope::device, Order::release>();  // the block's writes land before its arrival does
    add<Scope::device>(tally_, tally::share(block_rank(), grid_blocks()));
    goal_ = tally::round_end(goal_);
  }

  BL_DEVICE void wait() {
    if (thread_rank() == 0) {
      wait_until<Scope::device>(tally_, Reached{}, goal_, backoff_ns);
      fence<Scope::device, Order::acquire>();  // later reads skip lines cached before the round
    }
    sync_block();
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  u32* tally_;
  u32 goal_ = 0;
  bool started_ = false;
};

}  // namespace bl::grid
