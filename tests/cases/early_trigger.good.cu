// Mends a store ahead of the grid dependency by waiting first.
// launch: 2 blocks of 32 threads, 3 times in one stream, with programmatic stream serialization
__global__ void step(int* scratch, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  asm volatile("griddepcontrol.wait;" ::: "memory");
  scratch[i] = i;
  asm volatile("griddepcontrol.launch_dependents;");
  __syncthreads();
  out[i] += scratch[i ^ 1];
}
