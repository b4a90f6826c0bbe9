// summary: The last block resets the count with a plain store, and the flag is a volatile bool.
struct Barrier {
  struct State { int arrivals; volatile bool sense; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const bool sense = state->sense;
      __threadfence();
      if (atomicAdd(&state->arrivals, 1) == int(gridDim.x) - 1) {
        state->arrivals = 0;
        __threadfence();
        state->sense = !sense;
      }
      while (state->sense == sense) __nanosleep(20);
      __threadfence();
    }
    __syncthreads();
  }
};
