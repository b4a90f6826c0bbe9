// Mends a barrier inside a branch by moving it after the branch.
// launch: 1 block of 64 threads
// zero-filled buffers: out, 65 words
__global__ void halves(int* out) {
  __shared__ int slots[64];
  if (threadIdx.x % 2 == 0) {
    slots[threadIdx.x] = atomicAdd(out, 1);
  } else {
    slots[threadIdx.x] = 7;
  }
  __syncthreads();
  if (threadIdx.x % 2 == 0) out[1 + threadIdx.x] = slots[threadIdx.x + 1];
}
