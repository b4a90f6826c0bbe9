// The last block never resets its ticket, so the next launch has no last block.
// launch: 3 blocks of 32 threads, 3 times in one stream
#include <cassert>
__device__ unsigned finished, launches, totals;
__global__ void count() {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) assert(atomicAdd(&launches, 1) <= atomicAdd(&totals, 0));
  __threadfence();
  if (atomicAdd(&finished, 1) == gridDim.x - 1) atomicAdd(&totals, 1);
}
