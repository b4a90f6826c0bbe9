// summary: A kernel boundary in a CUDA graph, with programmatic dependent launch.
// type: bl::launch::Dependent
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 1..65535
// launch: dependent
#pragma once

#include "../platform/dependent_launch.cuh"

namespace bl::launch {

struct Dependent {
  BL_DEVICE static void begin_step() {
    launch_dependents();    // the next step's blocks get ready while this one works
    wait_for_prior_grid();  // nothing that the last step wrote may be read before this
  }
};

}  // namespace bl::launch
