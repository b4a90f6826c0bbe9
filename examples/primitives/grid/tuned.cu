// Every write that a thread of the grid made before the barrier, to any memory of the card, is
// visible to every thread of the grid after it. It does not wait for asynchronous copies, and it
// orders nothing for the host or another card. All blocks must be resident. Zero the state once.
#include "grid/tuned.cuh"

// Each step replaces every value by its neighbour's. `x` holds two rings of one value per thread.
__global__ void rotate(float* x, int steps, bl::grid::Tuned::State* state) {
  bl::grid::Tuned grid(state);
  const int n = gridDim.x * blockDim.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int step = 0; step < steps; ++step) {
    x[(step + 1) % 2 * n + i] = x[step % 2 * n + (i + 1) % n];
    grid.sync();
  }
}
