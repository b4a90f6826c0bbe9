// A producer warp runs ahead, and arrives at a named barrier again before its consumer has.
// launch: 1 block of 64 threads
__global__ void hand_over(int* out) {
  __shared__ int tile[4][32];
  for (int i = 0; i < 4; ++i) {
    if (threadIdx.x < 32) {
      tile[i][threadIdx.x] = i;
      asm volatile("barrier.arrive 1, 64;" ::: "memory");
    } else {
      asm volatile("barrier.sync 1, 64;" ::: "memory");
      out[32 * i + threadIdx.x] = tile[i][threadIdx.x - 32];
    }
  }
}
