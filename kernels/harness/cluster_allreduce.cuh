// The cluster all-reduce family: the all-reduce trial, on a grid that is one cluster.
// State is in each block's shared memory, and uninitialised.
#pragma once

#include "../support/in_shared_memory.cuh"
#include "allreduce.cuh"

namespace bl::harness {

template <class Barrier> using ClusterAllreduceTrial = AllreduceTrial<InSharedMemory<Barrier>>;

}  // namespace bl::harness
