// Every thread of a cluster gives a value and gets the same total. It has no fence, so it orders no
// other memory, shared or global. Blocks must be made of whole warps. Its state is in shared
// memory, and needs no zeroing.
#include "cluster_allreduce/tuned.cuh"

using Sum = bl::cluster_allreduce::Tuned<float>;

// Each cluster of four blocks scales its own row to length 1.
__global__ void __cluster_dims__(4) normalise_rows(float* x) {
  __shared__ Sum::State state;
  Sum sum(&state);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float mine = x[i];
  x[i] = mine * rsqrtf(sum.reduce(mine * mine));
}
