// Every write that a thread of the block made before the barrier, to shared or global memory, is
// visible to every thread of the block after it. It orders nothing for other blocks, and it does
// not wait for asynchronous copies. Every thread of the block must reach it.
#include "block/syncthreads.cuh"

// Reverses each block's 256 values.
__global__ void reverse(float* x) {
  __shared__ float tile[256];
  tile[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  bl::sync_block();  // __syncthreads(), on CUDA and HIP
  x[blockIdx.x * 256 + threadIdx.x] = tile[255 - threadIdx.x];
}
