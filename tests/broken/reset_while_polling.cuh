// summary: Reset while others poll: block 0 clears the flag a little after setting it.
struct Barrier {
  struct State { unsigned arrivals, open; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(&state->arrivals, 1);
      if (blockIdx.x == 0) {
        while (*(volatile unsigned*)&state->arrivals != gridDim.x) {}
        atomicExch(&state->arrivals, 0);
        __threadfence();
        atomicExch(&state->open, 1);
        __nanosleep(100);
        atomicExch(&state->open, 0);  // a slow block has yet to look, or a fast one looks twice
      } else {
        while (*(volatile unsigned*)&state->open == 0) {}
      }
      __threadfence();
    }
    __syncthreads();
  }
};
