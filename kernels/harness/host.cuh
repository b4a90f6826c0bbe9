// The entry point on the host. The lib names `Subject` (a trial), then includes this.
#pragma once

#include "loops.cuh"

extern "C" {

// Flattened, so that the debugging information leads from each call back to the barrier.
__attribute__((flatten)) void bl_check(const bl::harness::Run* run, const Subject::Axes* axes) {
  bl::harness::check_loop<Subject>(*run, *axes);
}

bl::u64 bl_state_layout[2] = {sizeof(Subject::State), alignof(Subject::State)};

// Lets the model find the __shared__ variables.
__shared__ char bl_shared_anchor;
}
