// What a collective's object keeps besides its slots: who takes part, the round, and where to poll.
#pragma once

#include "poll_route.cuh"
#include "rounds.cuh"

namespace bl {

template <u32 max_blocks, class Threads, class Blocks> class Collective {
 public:
  // Optional, once the previous kernel has ended. Starts the loads of the state that the first
  // round needs, so that other work can hide them.
  BL_DEVICE void prepare() {
    if (rounds_.is_prepared()) return;
    rounds_.prepare();
    route_.prepare();
  }

 protected:
  template <class State>
  BL_DEVICE Collective(State* state, Threads threads, Blocks blocks)
      : threads_(threads),
        blocks_(blocks),
        rounds_(&state->rounds, threads, blocks),
        route_(&state->route, threads) {}

  Threads threads_;
  Blocks blocks_;
  Rounds<max_blocks, Threads, Blocks> rounds_;
  PollRoute<Threads> route_;
};

}  // namespace bl
