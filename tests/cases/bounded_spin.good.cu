// Mends a spin that gives up by leaving the data alone if it did.
// launch: 2 blocks of 32 threads, all resident
// zero-filled buffers: flag, 1 word; data, 2 words
__global__ void pass(volatile int* flag, int* data) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    data[0] = 1;
    if (blockIdx.x == 1 && *flag == 0) return;
    __threadfence();
    *flag = 1;
  } else {
    int polls = 0;
    while (*flag == 0 && ++polls < 1000000) {}
    if (blockIdx.x == 1 && *flag == 0) return;
    __threadfence();
    data[1] = data[0];
  }
}
