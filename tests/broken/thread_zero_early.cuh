// summary: Thread 0 arrives early: nothing makes it wait for the rest of its block.
struct Barrier {
  struct State { unsigned arrivals, generation; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    if (threadIdx.x == 0) {
      const unsigned generation = *(volatile unsigned*)&state->generation;
      __threadfence();
      if (atomicInc(&state->arrivals, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        atomicAdd(&state->generation, 1);
      }
      while (*(volatile unsigned*)&state->generation == generation) {}
      __threadfence();
    }
    __syncthreads();
  }
};
