// Mends a remote arrival with cluster scope on both sides.
// family: cluster
// min_arch: sm_90
// participants: 2..16
#define RELEASE ".release.cluster"
#define ACQUIRE ".acquire.cluster"
struct Barrier {
  struct State { unsigned long long barriers[2]; };
  unsigned address, blocks, uses = 0;
  __device__ explicit Barrier(State* state) : address(__cvta_generic_to_shared(state)) {
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
    if (threadIdx.x < 2)
      asm volatile("mbarrier.init.shared.b64 [%0], %1;"
          ::"r"(address + 8 * threadIdx.x), "r"(blocks));
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  }
  __device__ void sync() {
    const unsigned barrier = address + uses % 2 * 8, parity = uses / 2 % 2;
    ++uses;
    __syncthreads();
    if (threadIdx.x < blocks)
      asm volatile("{ .reg .b32 peer; mapa.shared::cluster.u32 peer, %0, %1;\n"
                   "mbarrier.arrive" RELEASE ".shared::cluster.b64 _, [peer]; }"
                   ::"r"(barrier), "r"(threadIdx.x) : "memory");
    asm volatile("{ .reg .pred done; AGAIN: mbarrier.try_wait.parity"
        ACQUIRE ".shared.b64 done, [%0], %1;\n"
                 "@!done bra AGAIN; }" ::"r"(barrier), "r"(parity) : "memory");
  }
};
