// summary: Reuse: a fast block arrives again before a slow one has seen the count return to zero.
struct Barrier {
  struct State { unsigned arrivals; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicInc(&state->arrivals, gridDim.x - 1);
      while (*(volatile unsigned*)&state->arrivals != 0) {}  // it is zero only for a moment
      __threadfence();
    }
    __syncthreads();
  }
};
