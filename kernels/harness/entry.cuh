// What all entry points share. The lib names `Subject` (a trial) and BL_BOUNDS first.
#pragma once

#include "run.cuh"

#define BL_KERNEL(bounds, name) \
  extern "C" __global__ void bounds name(const bl::harness::Run run, const Subject::Axes axes)

#define BL_ENTRY(name) BL_KERNEL(BL_BOUNDS, name)

// Never launched: its registers are those reported. Launch bounds would hide how many it needs.
#define BL_MINIMAL_ENTRY BL_KERNEL(, bl_minimal)

__device__ bl::u64 bl_state_layout[2] = {sizeof(Subject::State), alignof(Subject::State)};
