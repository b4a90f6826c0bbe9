// Every block gives a slice, and gets the whole vector with its bits unchanged. It has no fence, so
// it orders no other memory: a write before it may not be visible after it. All blocks must be
// resident, and be made of whole warps. Zero the state once.
#include "allgather/tuned.cuh"

constexpr int slice = 8;
using Gather = bl::allgather::Tuned<float, slice>;

// Each block ends with the whole of `x` in its shared memory, and reads it backwards.
__global__ void reverse(float* x, Gather::State* state) {
  alignas(16) __shared__ float vector[slice * Gather::max_blocks];
  Gather gather(state);
  const int i = blockIdx.x * slice + threadIdx.x;
  if (threadIdx.x < slice) gather.send(threadIdx.x, x[i]);
  gather.flip();
  gather.receive(vector);
  if (threadIdx.x < slice) x[i] = vector[gridDim.x * slice - 1 - i];
}
