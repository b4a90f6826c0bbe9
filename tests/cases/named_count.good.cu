// Mends a producer that runs ahead with a barrier for each tile.
// launch: 1 block of 64 threads
__global__ void hand_over(int* out) {
  __shared__ int tile[4][32];
  for (int i = 0; i < 4; ++i) {
    if (threadIdx.x < 32) {
      tile[i][threadIdx.x] = i;
      asm volatile("barrier.arrive %0, 64;" ::"r"(1 + i) : "memory");
    } else {
      asm volatile("barrier.sync %0, 64;" ::"r"(1 + i) : "memory");
      out[32 * i + threadIdx.x] = tile[i][threadIdx.x - 32];
    }
  }
}
