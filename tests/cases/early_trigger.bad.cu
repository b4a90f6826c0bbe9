// A dependent kernel overwrites what the grid before it may still be reading, ahead of its wait.
// launch: 2 blocks of 32 threads, 3 times in one stream, with programmatic stream serialization
__global__ void step(int* scratch, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  scratch[i] = i;
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
  __syncthreads();
  out[i] += scratch[i ^ 1];
}
