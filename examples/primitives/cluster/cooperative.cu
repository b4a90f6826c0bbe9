// Every write that a thread of the cluster made before the barrier, to global memory or to any
// block's shared memory, is visible to every thread of the cluster after it. It orders nothing for
// other clusters, and it does not wait for asynchronous copies. It needs sm_90.
#include "cluster/cooperative.cuh"

// Two blocks of 256 threads swap their values, each by writing into the other.
__global__ void __cluster_dims__(2) swap_by_writing(float* x) {
  __shared__ float tile[256];
  const auto cluster = cooperative_groups::this_cluster();
  float* own = &x[blockIdx.x * 256 + threadIdx.x];
  cluster.sync();  // the peer has started
  cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x] = *own;
  cluster.sync();
  *own = tile[threadIdx.x];
}
