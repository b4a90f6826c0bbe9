// summary: A kernel boundary in a CUDA graph, with programmatic dependent launch.
// type: bl::launch::DependentLaunch
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 1..65535
// tunables: trigger=before_wait|after_wait|at_exit
// launch: dependent
#pragma once

#include "../platform/dependent_launch.cuh"

namespace bl {

// When a step lets the next one's blocks get ready.
enum DependentTrigger { before_wait, after_wait, at_exit };

}  // namespace bl

namespace bl::launch {

template <DependentTrigger trigger> struct DependentLaunch {
  BL_DEVICE static void begin_step() {
    if constexpr (trigger == before_wait) launch_dependents();
    wait_for_prior_grid();  // nothing that the last step wrote may be read before this
    if constexpr (trigger == after_wait) launch_dependents();
  }
};

using Dependent = DependentLaunch<before_wait>;

}  // namespace bl::launch
