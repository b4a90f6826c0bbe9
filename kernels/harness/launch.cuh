// The launch family: each round is a kernel, and the barrier is the boundary between two.
//   static void begin_step();
#pragma once

#include "blocks.cuh"
#include "clocks.cuh"

namespace bl::harness {

// Spares a step the special registers and constants that a plain kernel would not read.
BL_DEVICE void assume_one_dimension() {
  __builtin_assume(threadIdx.y == 0);
  __builtin_assume(threadIdx.z == 0);
  __builtin_assume(blockIdx.y == 0);
  __builtin_assume(blockIdx.z == 0);
}

template <class Boundary> class LaunchTrial : public BlocksTrial {
 public:
  struct State {};

  BL_DEVICE explicit LaunchTrial(const Run& run) : BlocksTrial(run) {}

  // Ends the round before this one and begins this one.
  template <Mode mode, bool is_clocked = false> BL_DEVICE void step() {
    const u32 round = run.first_round;
    Boundary::begin_step();
    if constexpr (is_clocked) mark_launch(run);
    if (mode != Mode::checked || round != 0) consume<mode>(round - 1);
    produce<mode>(round);
    finish();
  }
};

}  // namespace bl::harness
