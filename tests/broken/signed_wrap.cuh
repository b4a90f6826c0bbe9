// summary: Counter wrap: the comparison is right until the count passes 2^31.
// grid_size: fixed
// participants: 1..4096
struct Barrier {
  struct State { int arrivals, goals[4096]; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const int goal = state->goals[blockIdx.x] += gridDim.x;
      __threadfence();
      atomicAdd(&state->arrivals, 1);
      while (*(volatile int*)&state->arrivals < goal) {}  // a goal that has wrapped looks reached
      __threadfence();
    }
    __syncthreads();
  }
};
