// summary: A spin lock around plain words, taken by an exchange whose result matters.
// participants: 1..8
struct Barrier {
  struct State { int lock; unsigned arrivals, round; };
  State* state;

  __device__ void lock() {
    while (atomicExch(&state->lock, 1) != 0) __nanosleep(50);
    __threadfence();
  }

  __device__ void unlock() {
    __threadfence();
    atomicExch(&state->lock, 0);
  }

  __device__ explicit Barrier(State* state) : state(state) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      lock();
      const unsigned round = state->round;
      if (++state->arrivals == gridDim.x) state->arrivals = 0, state->round = (round + 1) % 1000;
      while (state->round == round) unlock(), __nanosleep(20000), lock();
      unlock();
    }
    __syncthreads();
  }
};
