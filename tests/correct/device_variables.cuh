// summary: State in __device__ variables, a __shared__ flag, and a spin with a block vote in it.
#include <cuda_runtime.h>

__device__ unsigned arrivals = 0;
__device__ volatile unsigned generation = 7;

struct Barrier {
  struct State {};

  __device__ explicit Barrier(State*) {}

  __device__ void sync() {
    __shared__ unsigned before;
    if (threadIdx.x == 0) before = generation;
    __syncthreads();
    const unsigned old = before;
    if (threadIdx.x == 0) {
      __threadfence();
      if (atomicAdd(&arrivals, 1) == gridDim.x - 1) {
        atomicExch(&arrivals, 0);
        __threadfence();
        generation = old + 1;
      }
    }
    while (!__syncthreads_and(generation != old)) {}
    __threadfence();
  }
};
