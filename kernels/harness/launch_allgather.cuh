// The all-gather's rounds, each a kernel of its own that reads the whole vector and writes a slice.
//   static void begin_step();
#pragma once

#include "../support/slices.cuh"
#include "gathered_vector.cuh"
#include "launch.cuh"

namespace bl::harness {

template <class Boundary>
class LaunchAllgatherTrial : public VectorTrial<u32, workload::payload_bytes / 4> {
  static constexpr u32 slice_length = workload::payload_bytes / 4;

 public:
  struct State {};

  BL_DEVICE explicit LaunchAllgatherTrial(const Run& run) : VectorTrial(run) {}

  // Ends the round before this one and begins this one.
  template <Mode mode, bool is_clocked = false> BL_DEVICE void step() {
    const u32 round = run.first_round;
    const VectorCopy<u32, slice_length> copy(vector(), buffer(round - 1), run.participants,
                                             thread_rank(), workload::threads);
    u32* slice = buffer(round) + block_rank() * slice_length;
    Boundary::begin_step();
    if constexpr (is_clocked) mark_launch(run);
    if (mode != Mode::checked || round != 0) {
      copy.run();
      sync_block();
      use_vector<mode>(round - 1);
    }
    make_slice<mode>(round, [&](u32 i, u32 value) { slice[i] = value; });
    finish();
  }

 private:
  // Each of the two starts at a multiple of 16 bytes.
  BL_DEVICE u32* buffer(u32 round) const {
    return slot(0, round, (slice_length + 3) / 4 * 4);
  }
};

}  // namespace bl::harness
