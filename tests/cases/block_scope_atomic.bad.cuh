// Its arrival has block scope, though other blocks read it. A typedef names its type.
typedef struct Impl {
  struct State { unsigned tickets; };
  State* state;
  __device__ explicit Impl(State* state) : state(state) {}
  __device__ void sync() {
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned step = blockIdx.x == 0 ? 0x80000001u - gridDim.x : 1;
      unsigned old, now;
      asm volatile("atom.add.release.cta.u32 %0, [%1], %2;"
          : "=r"(old) : "l"(state), "r"(step) : "memory");
      do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(state) : "memory");
      while (int(old ^ now) >= 0);
    }
    __syncthreads();
  }
} Barrier;
