// Mends a ring's position with a count that no launch can wrap.
// family: pipeline
// min_arch: sm_90
// participants: 1..28
#include "support/stage_ring.cuh"
struct Phase {
  unsigned long long word;
  __device__ void init(unsigned count) {
    asm volatile("mbarrier.init.b64 [%0], %1;" ::"l"(this), "r"(count) : "memory");
  }
  __device__ void arrive() { asm volatile("mbarrier.arrive.b64 _, [%0];" ::"l"(this) : "memory"); }
  __device__ void wait_parity(unsigned parity) {
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.b64 p, [%0], %1; @!p bra AGAIN; }"
                 ::"l"(this), "r"(parity) : "memory");
  }
};
template <unsigned stages, unsigned bytes> struct Barrier {
  struct State { bl::Vector tile[stages][bytes / 16]; Phase full[stages], empty[stages]; };
  State* state;
  unsigned long long count = 0;
  __device__ Barrier(State* state, unsigned warps) : state(state) {
    if (threadIdx.x < stages) {
      state->full[threadIdx.x].init(128);
      state->empty[threadIdx.x].init(32 * warps);
    }
    __syncthreads();
  }
  __device__ void push(const bl::Vector* global) {
    state->empty[count % stages].wait_parity((count / stages + 1) % 2);
    for (unsigned i = threadIdx.x; i < bytes / 16; i += 128)
      state->tile[count % stages][i] = global[i];
    state->full[count++ % stages].arrive();
  }
  __device__ const bl::Vector* front() {
    state->full[count % stages].wait_parity(count / stages % 2);
    return state->tile[count % stages];
  }
  __device__ void pop() { state->empty[count++ % stages].arrive(); }
  __device__ void drain() {}
};
