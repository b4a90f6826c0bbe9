// Mends a ring's position with a count that no launch can wrap.
// family: pipeline
// min_arch: sm_80
// participants: 1..28
#include <cuda/barrier>
#include "support/stage_ring.cuh"
template <unsigned stages, unsigned bytes> struct Barrier {
  using Phase = cuda::barrier<cuda::thread_scope_block>;
  struct State { bl::Vector tile[stages][bytes / 16]; Phase full[stages], empty[stages]; };
  State* state;
  unsigned long long count = 0;
  __device__ Barrier(State* state, unsigned warps) : state(state) {
    if (threadIdx.x < stages) {
      init(&state->full[threadIdx.x], 128);
      init(&state->empty[threadIdx.x], 32 * warps);
    }
    __syncthreads();
  }
  __device__ void push(const bl::Vector* global) {
    state->empty[count % stages].wait_parity((count / stages + 1) % 2);
    for (unsigned i = threadIdx.x; i < bytes / 16; i += 128) state->tile[count % stages][i] = global[i];
    (void)state->full[count++ % stages].arrive();
  }
  __device__ const bl::Vector* front() {
    state->full[count % stages].wait_parity(count / stages % 2);
    return state->tile[count % stages];
  }
  __device__ void pop() { (void)state->empty[count++ % stages].arrive(); }
  __device__ void drain() {}
};
