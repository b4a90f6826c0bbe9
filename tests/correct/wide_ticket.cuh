// summary: A 64-bit ticket, polled with an atomic.
// grid_size: fixed
struct Barrier {
  struct State { unsigned long long tickets; };
  State* state;
  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      const auto goal = (atomicAdd(&state->tickets, 1ull) / gridDim.x + 1) * gridDim.x;
      while (atomicAdd(&state->tickets, 0ull) < goal) {}
      __threadfence();
    }
    __syncthreads();
  }
};
