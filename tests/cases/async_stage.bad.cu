// A double buffer waits for one group too few of its asynchronous copies.
// launch: 1 block of 64 threads
// zero-filled buffers: words, 1280 words; out, 64 words
#include <cuda_pipeline_primitives.h>
__global__ void stream(int* words, int* out) {
  int4* const in = reinterpret_cast<int4*>(words);
  __shared__ int4 stage[2][64];
  for (int tile = 0; tile < 5; ++tile) in[64 * tile + threadIdx.x].x = tile + 1;
  __syncthreads();
  __pipeline_memcpy_async(&stage[0][threadIdx.x], &in[threadIdx.x], 16);
  __pipeline_commit();
  int sum = 0;
  for (int tile = 0; tile < 4; ++tile) {
    __pipeline_memcpy_async(&stage[(tile + 1) % 2][threadIdx.x],
        &in[64 * (tile + 1) + threadIdx.x], 16);
    __pipeline_commit();
    __pipeline_wait_prior(2);
    __syncthreads();
    sum += stage[tile % 2][63 - threadIdx.x].x;
    __syncthreads();
  }
  __pipeline_wait_prior(0);
  out[threadIdx.x] = sum;
}
