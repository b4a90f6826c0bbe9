// Mends a short epoch by making it as wide as its word.
struct Barrier {
  struct State { unsigned arrivals, released; };
  State* state;
  unsigned epoch;
  __device__ explicit Barrier(State* state)
      : state(state), epoch(*(volatile unsigned*)&state->released) {}
  __device__ void sync() {
    ++epoch;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      if (atomicInc(&state->arrivals, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        atomicAdd(&state->released, 1);
      }
      while (*(volatile unsigned*)&state->released != epoch) {}
      __threadfence();
    }
    __syncthreads();
  }
};
