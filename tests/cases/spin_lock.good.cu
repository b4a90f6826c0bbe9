// Mends a spin lock with a fence before its release.
// launch: 6 blocks of 32 threads
// zero-filled buffers: lock, 1 word; total, 1 word
__global__ void add_up(int* lock, float* total) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  *total += blockIdx.x;
  __threadfence();
  atomicExch(lock, 0);
}
