// Every write of the kernel before is visible once `begin_step` returns. Before that call, a kernel
// must not read what the one before writes, nor write what it reads. Launch each step with the
// attribute programmaticStreamSerialization, ideally in a graph. It needs sm_90.
#include "launch/dependent.cuh"

// One step of a chain, which replaces every value by its neighbour's.
__global__ void rotate_once(const float* from, float* to) {
  const int n = gridDim.x * blockDim.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  const float* neighbour = from + (i + 1) % n;  // set-up overlaps the kernel before
  bl::launch::Dependent::begin_step();
  to[i] = *neighbour;
}
