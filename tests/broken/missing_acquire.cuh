// summary: Missing acquire: no fence follows the wait.
struct Barrier {
  struct State { unsigned arrivals, generation; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned generation = *(volatile unsigned*)&state->generation;
      __threadfence();
      if (atomicInc(&state->arrivals, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        atomicAdd(&state->generation, 1);
      }
      while (*(volatile unsigned*)&state->generation == generation) {}
    }
    __syncthreads();
  }
};
