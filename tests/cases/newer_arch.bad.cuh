// From sm_100 on, its acquire has only block scope.
struct Barrier {
  struct State { unsigned arrivals, phase; };
  State* state;
  __device__ explicit Barrier(State* state) : state(state) {}
  __device__ unsigned phase() { return *(volatile unsigned*)&state->phase; }
  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned old = phase();
      __threadfence();
      if (atomicAdd(&state->arrivals, 1) == gridDim.x - 1) {
        state->arrivals = 0;
        __threadfence();
        atomicAdd(&state->phase, 1);
      }
      while (phase() == old) {}
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
      asm volatile("fence.acq_rel.cta;" ::: "memory");
#else
      asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
    }
    __syncthreads();
  }
};
