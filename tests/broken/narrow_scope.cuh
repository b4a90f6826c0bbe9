// summary: Too narrow a scope: the fences are the block's.
struct Barrier {
  struct State { unsigned arrivals, generation; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned generation = *(volatile unsigned*)&state->generation;
      __threadfence_block();  // other blocks are outside its scope
      if (atomicInc(&state->arrivals, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence_block();
        atomicAdd(&state->generation, 1);
      }
      while (*(volatile unsigned*)&state->generation == generation) {}
      __threadfence_block();
    }
    __syncthreads();
  }
};
