// summary: Skipped peers: a butterfly that is whole only when the size is a power of two.
// participants: 1..4096
struct Barrier {
  struct State { unsigned steps[4096][12]; };
  State* state;

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      volatile unsigned(*steps)[12] = state->steps;
      for (unsigned step = 0; 1u << step < gridDim.x; ++step) {
        const unsigned partner = blockIdx.x ^ 1u << step;
        if (partner >= gridDim.x) continue;  // and so never hears of the blocks behind that one
        const unsigned round = steps[blockIdx.x][step] + 1;
        __threadfence();
        steps[blockIdx.x][step] = round;
        while (int(steps[partner][step] - round) < 0) {}
        __threadfence();
      }
    }
    __syncthreads();
  }
};
