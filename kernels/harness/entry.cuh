// What all entry points share. The lib names `Subject` (a trial), `mode` and BL_BOUNDS first.
#pragma once

#include "run.cuh"

#define BL_ENTRY(name) \
  extern "C" __global__ void BL_BOUNDS name(const bl::harness::Run run, const Subject::Axes axes)

__device__ bl::u64 bl_state_layout[2] = {sizeof(Subject::State), alignof(Subject::State)};
