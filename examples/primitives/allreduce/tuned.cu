// Every thread of the grid gives a value and gets the same total, with the same bits in every run.
// It has no fence, so it orders no other memory: a write before it may not be visible after it.
// All blocks must be resident, and be made of whole warps. Zero the state once.
#include "allreduce/tuned.cuh"

using Sum = bl::allreduce::Tuned<float>;

// Scales a vector to length 1. Threads past its end still take part.
__global__ void normalise(float* x, int n, Sum::State* state) {
  Sum sum(state);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float mine = i < n ? x[i] : 0;
  const float squares = sum.reduce(mine * mine);
  if (i < n) x[i] = mine * rsqrtf(squares);
}
