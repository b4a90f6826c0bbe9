// Mends a reliance on lockstep with __syncwarp.
// launch: 1 block of 64 threads
// zero-filled buffers: values, 64 words; out, 1 word
__global__ void sum(const int* values, int* out) {
  __shared__ int partial[64];
  partial[threadIdx.x] = values[threadIdx.x] + 1;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (int step = 32; step > 0; step /= 2) {
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    __syncwarp();
  }
  if (threadIdx.x == 0) *out = partial[0];
}
