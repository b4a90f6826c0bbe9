// summary: Another grid size: a ticket names its round only while every launch has as many blocks.
struct Barrier {
  struct State { unsigned long long tickets; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      const auto goal = (atomicAdd(&state->tickets, 1ull) / gridDim.x + 1) * gridDim.x;
      while (*(volatile unsigned long long*)&state->tickets < goal) {}
      __threadfence();
    }
    __syncthreads();
  }
};
