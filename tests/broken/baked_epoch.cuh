// summary: Baked-in epoch: every launch, and every replay of a graph, counts rounds from zero.
struct Barrier {
  struct State { unsigned arrivals; };
  State* state;
  unsigned epoch = 0;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned goal = ++epoch * gridDim.x;  // the counter has kept the last launch's arrivals
      __threadfence();
      atomicAdd(&state->arrivals, 1);
      while (int(*(volatile unsigned*)&state->arrivals - goal) < 0) {}
      __threadfence();
    }
    __syncthreads();
  }
};
