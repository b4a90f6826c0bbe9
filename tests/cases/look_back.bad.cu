// A scan publishes its flag before the prefix that the flag announces.
// launch: 8 blocks of 32 threads
// zero-filled buffers: ticket, 1 word; ready, 8 words; prefix, 8 words
#include <cuda/atomic>
__global__ void scan(int* ticket, int* ready, int* prefix) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  if (threadIdx.x != 0) return;
  const int tile = atomicAdd(ticket, 1);
  while (tile > 0 && Flag(ready[tile - 1]).load(cuda::memory_order_acquire) == 0) {}
  const int total = (tile > 0 ? prefix[tile - 1] : 0) + tile;
  Flag(ready[tile]).store(1, cuda::memory_order_release), prefix[tile] = total;
}
