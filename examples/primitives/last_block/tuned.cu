// `arrive` returns true in the last block to call it, which then sees every write that the blocks
// made before their calls. It orders nothing for the other blocks. No block waits, so they need not
// be resident together. Each state starts as zeros.
#include "last_block/tuned.cuh"

using Done = bl::last_block::Tuned;

// Split-K with one row of blocks for each tile. Whichever block ends last adds the row's results.
__global__ void split_k(const float* terms, float* partials, float* sums, Done::State* states) {
  const int first = blockIdx.y * gridDim.x * blockDim.x + threadIdx.x;
  const int mine = first + blockIdx.x * blockDim.x;
  partials[mine] = terms[mine];  // this block's share of the work
  if (!Done(&states[blockIdx.y]).arrive(gridDim.x)) return;
  float sum = 0;
  for (int k = 0; k < gridDim.x; ++k) sum += partials[first + k * blockDim.x];
  sums[blockIdx.y * blockDim.x + threadIdx.x] = sum;
}
