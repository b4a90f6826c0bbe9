// No thread leaves the barrier until every thread of the grid has come to it. It orders no memory
// between blocks, so pass no data across it. All blocks must be resident, and the state starts as
// zeros.
#include "grid/unordered.cuh"

// Keeps the blocks in step, so that all of them find the same read-only tile in the L2.
__global__ void in_step(const float* tiles, int count, float* sums,
                        bl::grid::Unordered::State* state) {
  bl::grid::Unordered grid(state);
  float sum = 0;
  for (int tile = 0; tile < count; ++tile) {
    sum += tiles[tile * blockDim.x + threadIdx.x];
    grid.sync();
  }
  sums[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
