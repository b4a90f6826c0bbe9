// It gives up after 2^28 sleeps, counting down.
struct Barrier {
  struct State { unsigned arrivals, phase; };
  State* state;
  __device__ explicit Barrier(State* state) : state(state) {}
  __device__ unsigned phase() { return *(volatile unsigned*)&state->phase; }
  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned old = phase();
      __threadfence();
      if (atomicAdd(&state->arrivals, 1) == gridDim.x - 1) {
        state->arrivals = 0;
        __threadfence();
        atomicAdd(&state->phase, 1);
      }
      for (unsigned left = 1 << 28; left != 0 && phase() == old; --left) __nanosleep(20);
      __threadfence();
    }
    __syncthreads();
  }
};
