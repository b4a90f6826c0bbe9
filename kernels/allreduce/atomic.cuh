// summary: One float atomicAdd per block, then grid.sync. The order of the additions varies.
// type: bl::allreduce::Atomic
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..8192
// tunables: dtype=float32|float64|float32x2|float32x8
// launch: cooperative
#pragma once

#include "../support/around_grid_sync.cuh"
#include "../support/reduction.cuh"

namespace bl::allreduce {

template <class T = float32> using Atomic = Reduction<T, sum, ByAtomics>;

}  // namespace bl::allreduce
