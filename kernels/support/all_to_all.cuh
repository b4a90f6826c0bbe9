// A cluster barrier in which every block signals an mbarrier in every block, and waits on its own.
// A block's wait ends only once every signal to it has landed, so it may then exit.
#pragma once

#include "group.cuh"
#include "mbarrier.cuh"

namespace bl {

// `Signals` has the Barrier type, its `arrivals()` a round, `send(barrier)` and `wait(barrier, parity)`.
template <class Signals> class AllToAll {
 public:
  // Rounds alternate: a fast block's next signal may overtake a slow block's signal for this round.
  struct State { typename Signals::Barrier barriers[2]; };

  BL_DEVICE explicit AllToAll(State* state) : state_(*state) {
    if (thread_rank() == 0)
      for (auto& barrier : state_.barriers) barrier.init(Signals::arrivals());
    publish_mbarriers();
  }

  BL_DEVICE void arrive() { Signals::send(state_.barriers[round_ % 2]); }

  BL_DEVICE void wait() {
    Signals::wait(state_.barriers[round_ % 2], round_ / 2 % 2);
    ++round_;
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  State& state_;
  u32 round_ = 0;
};

}  // namespace bl
