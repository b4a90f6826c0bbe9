// summary: libcu++'s atomics, with a 64-bit count and a 64-bit round that must stay in step.
// grid_size: fixed
#include <cuda/atomic>

struct Barrier {
  struct State { unsigned long long arrivals, round; };
  using Word = cuda::atomic_ref<unsigned long long, cuda::thread_scope_device>;
  Word arrivals, round;

  __device__ explicit Barrier(State* state) : arrivals(state->arrivals), round(state->round) {}

  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned long long next = round.load(cuda::memory_order_relaxed) + 1;
      if (arrivals.fetch_add(1, cuda::memory_order_acq_rel) + 1 == next * gridDim.x)
        round.store(next, cuda::memory_order_release);
      while (round.load(cuda::memory_order_acquire) < next) {}
    }
    __syncthreads();
  }
};
