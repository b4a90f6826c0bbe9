// Two halves of a warp reach different __syncthreads.
// launch: 1 block of 64 threads
// zero-filled buffers: out, 65 words
__global__ void halves(int* out) {
  __shared__ int slots[64];
  if (threadIdx.x % 2 == 0) {
    slots[threadIdx.x] = atomicAdd(out, 1);
    __syncthreads();
    out[1 + threadIdx.x] = slots[threadIdx.x + 1];
  } else {
    slots[threadIdx.x] = 7;
    __syncthreads();
  }
}
