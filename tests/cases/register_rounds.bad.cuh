// It counts rounds in a register only, and picks a counter by a remainder that wrap breaks.
struct Barrier {
  struct State { unsigned arrivals[3], first; };
  State* state;
  unsigned rounds = 0, first;
  __device__ explicit Barrier(State* state) : state(state), first(load(&state->first)) {}
  __device__ static unsigned load(unsigned* word) { return *(volatile unsigned*)word; }
  __device__ void sync() {
    const unsigned now = (first + rounds % 3) % 3, next = (now + 1) % 3;
    ++rounds;
    __syncthreads();
    if (threadIdx.x == 0) {
      if (blockIdx.x == 0) atomicExch(&state->arrivals[next], 0);
      __threadfence();
      const bool is_last = atomicAdd(&state->arrivals[now], 1) == gridDim.x - 1;
      if (is_last) {
        __threadfence();
        atomicExch(&state->first, next);
        __threadfence();
        atomicAdd(&state->arrivals[now], 1);
      }
      while (load(&state->arrivals[now]) <= gridDim.x) {}
      __threadfence();
    }
    __syncthreads();
  }
};
