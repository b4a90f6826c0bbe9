// The barrier orders the writes of the consumer warps, among the blocks of one head. It orders
// nothing of the producer warp, which runs on, or of other heads. Each head has a zeroed state.
#include "grid/tuned.cuh"
#include "support/warp_groups.cuh"

using Consumers = bl::NamedBarrierGroup<128, 32>;  // 128 threads, from thread 32 on
using HeadBarrier = bl::grid::TunedFor<Consumers, bl::BlockSubset>;

// Launch it with blocks of 160 threads, and one row of blocks for each head.
__global__ void swap_in_heads(const float* in, float* scratch, float* out,
                              HeadBarrier::State* states) {
  if (!Consumers::contains_caller()) return;  // the producer's work goes here
  HeadBarrier head(&states[blockIdx.y], Consumers{}, bl::BlockSubset(blockIdx.x, gridDim.x));
  const int n = gridDim.x * 128, i = blockIdx.x * 128 + Consumers::rank(), row = blockIdx.y * n;
  scratch[row + i] = in[row + i];
  head.sync();
  out[row + i] = scratch[row + n - 1 - i];
}
