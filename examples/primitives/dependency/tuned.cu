// Every write that a signalling block made before `signal` is visible to a waiting block after the
// `wait` that takes the signal. Nothing is ordered the other way, or between two signalling blocks.
// A waiter must not keep its signallers from being resident. Each state starts as zeros.
#include "dependency/tuned.cuh"

using Ready = bl::dependency::Tuned<>;

// Split-K with one row of blocks for each tile. The row's last block adds the others' results.
__global__ void split_k(const float* terms, float* partials, float* sums, Ready::State* states) {
  const int first = blockIdx.y * gridDim.x * blockDim.x + threadIdx.x, others = gridDim.x - 1;
  Ready ready(&states[blockIdx.y]);
  float sum = terms[first + blockIdx.x * blockDim.x];  // this block's share of the work
  if (blockIdx.x < others) {
    partials[first + blockIdx.x * blockDim.x] = sum;
    return ready.signal();
  }
  ready.wait(others);
  for (int k = 0; k < others; ++k) sum += partials[first + k * blockDim.x];
  sums[blockIdx.y * blockDim.x + threadIdx.x] = sum;
}
