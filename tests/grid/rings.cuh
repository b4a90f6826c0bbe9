// Kernels that use a barrier as users do. Each turns `n` values round a ring, by `distance` places
// in each of three steps.
#pragma once

#include "grid/tuned.cuh"
#include "platform/dependent_launch.cuh"

constexpr unsigned distance = 37;

template <class B> __device__ void step(B& barrier, unsigned* values, unsigned i, unsigned n) {
  const unsigned taken = values[(i + distance) % n];
  barrier.sync();
  values[i] = taken;
  barrier.sync();
}

// The first object is made while the launch before may still run, and spare threads return early.
template <class B> __device__ void whole_grid(typename B::State* state, unsigned* values, int n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  B early(state);
#if __CUDA_ARCH__ >= 900
  bl::launch_dependents();
  bl::wait_for_prior_grid();
#endif
  if (i >= n) return;
  step(early, values, i, n);
  B later(state);
  step(later, values, i, n);
  step(later, values, i, n);
}

// Even and odd blocks each turn a ring of their own, with one value for each consumer thread.
template <class Consumers>
__device__ void consumers_of_two_heads(bl::TallyPages* states, unsigned* values) {
  const Consumers consumers;
  if (Consumers::contains_caller()) {
    const unsigned head = blockIdx.x % 2, n = gridDim.x / 2 * consumers.size();
    const bl::BlockSubset blocks(blockIdx.x / 2, gridDim.x / 2);
    bl::grid::TunedFor<Consumers, bl::BlockSubset> barrier(states + head, consumers, blocks);
#pragma unroll 1
    for (int steps = 0; steps < 3; ++steps)
      step(barrier, values + head * n, blocks.rank() * consumers.size() + consumers.rank(), n);
  }
  __syncthreads();  // the other warps wait here all along, so the barrier must not need them
}
