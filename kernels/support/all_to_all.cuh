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

// Shares the cluster's blocks among `callers` threads, of which this is number `caller`.
template <class Action> BL_DEVICE void for_my_peers(u32 caller, u32 callers, Action action) {
  // The first stands apart, so that the compiler drops its range check. Few callers have a second.
  if (caller >= chip::cluster_blocks()) return;
  action(caller);
#pragma unroll 1
  for (u32 rank = caller + callers; rank < chip::cluster_blocks(); rank += callers) action(rank);
}

}  // namespace bl
