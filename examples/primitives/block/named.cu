// Every write that one of the named barrier's threads made before it, to shared or global memory,
// is visible to all of them after it. The block's other warps are neither held nor ordered, and it
// does not wait for asynchronous copies. Whole warps take part.
#include "block/named.cuh"

// The first four warps reverse 128 values, while any others go on.
__global__ void reverse_in_four_warps(float* x) {
  __shared__ float tile[128];
  if (threadIdx.x >= 128) return;
  const bl::NamedBarrier four_warps(bl::UserId(bl::constant<0>), bl::constant<128>);
  tile[threadIdx.x] = x[threadIdx.x];
  four_warps.sync();
  x[threadIdx.x] = tile[127 - threadIdx.x];
}
