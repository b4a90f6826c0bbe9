// The launch family: each round is a kernel, and the barrier is the boundary between two.
//   static void begin_step();
#pragma once

#include "blocks.cuh"
#include "clocks.cuh"

namespace bl::harness {

template <class Boundary> class LaunchTrial : public BlocksTrial {
 public:
  struct State {};

  BL_DEVICE explicit LaunchTrial(const Run& run) : BlocksTrial(run) {}

  // Ends the round before this one and begins this one.
  template <Mode mode> BL_DEVICE void step() {
    Boundary::begin_step();
    const u32 round = run.first_round;
    // Only the first and last steps of a timed chain read the clocks.
    if (run.sample != nullptr && is_timer()) {
      if (round == run.rounds) read_clocks_at_end(run);
      else join_surroundings(run), read_clocks_at_start(run);
    }
    if (run.round_ends != nullptr && is_timer()) run.round_ends[round] = u32(nanoseconds());
    if (round != 0) consume<mode>(round - 1);
    produce<mode>(round);
  }
};

}  // namespace bl::harness
