// libcu++'s barrier in shared memory, which also awaits an asynchronous copy.
#include <cooperative_groups.h>
#include <cuda/barrier>

__global__ void reverse(const int* in, int* out) {
  __shared__ alignas(16) int tile[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cooperative_groups::this_thread_block();
  if (threadIdx.x == 0) {
    init(&barrier, blockDim.x);
#if __CUDA_ARCH__ >= 900
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  }
  block.sync();
  cuda::memcpy_async(block, tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.arrive_and_wait();
  const int value = tile[63 - threadIdx.x];
  barrier.wait(barrier.arrive());
  tile[threadIdx.x] = value;
  barrier.arrive_and_wait();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}
