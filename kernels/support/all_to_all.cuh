// A cluster barrier in which every block signals an mbarrier in every block, and waits on its own.
// A block's wait ends only once every signal to it has landed, so it may then exit.
#pragma once

#include "group.cuh"
#include "mbarrier.cuh"

namespace bl {

// `Signals` has `Barrier`, `arrivals()` per round, `send(barrier)` and `wait(barrier, parity)`.
template <class Signals> class AllToAll {
 public:
  // Rounds alternate: a fast block's next signal may overtake a slow block's signal for this round.
  struct State { typename Signals::Barrier barriers[2]; };

  BL_DEVICE explicit AllToAll(State* state)
      : now_{&state->barriers[0], 0}, next_{&state->barriers[1], 0} {
    if (thread_rank() == 0)
      for (auto& barrier : state->barriers) barrier.init(Signals::arrivals());
    publish_mbarriers();
  }

  AllToAll(const AllToAll&) = delete;  // a copy would keep a phase of its own

  BL_DEVICE void arrive() { Signals::send(*now_.barrier); }

  BL_DEVICE void wait() {
    Signals::wait(*now_.barrier, now_.parity);
    const Round after_next{now_.barrier, now_.parity ^ 1};
    now_ = next_;
    next_ = after_next;
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  struct Round {
    typename Signals::Barrier* barrier;
    u32 parity;
  };
  Round now_, next_;
};

}  // namespace bl
