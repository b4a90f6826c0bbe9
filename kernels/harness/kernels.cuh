// The GPU entry points. The lib names `Subject` (a trial), `mode` and BL_BOUNDS, then includes this.
#pragma once

#include "loops.cuh"

#define BL_ENTRY(name) \
  extern "C" __global__ void BL_BOUNDS name(const bl::harness::Run run, const Subject::Axes axes)

BL_ENTRY(bl_check) { bl::harness::check_loop<Subject>(run, axes); }

#ifndef BL_INJECT
BL_ENTRY(bl_time) { bl::harness::time_loop<Subject, mode>(run, axes); }
BL_ENTRY(bl_tail) { bl::harness::tail_loop<Subject, mode>(run, axes); }
#endif

__device__ bl::u64 bl_state_layout[2] = {sizeof(Subject::State), alignof(Subject::State)};
