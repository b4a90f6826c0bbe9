// A block may exit while its neighbour in the cluster still reads its shared memory.
// launch: 4 blocks of 32 threads
// zero-filled buffers: out, 128 words
#include <cooperative_groups.h>
__global__ void __cluster_dims__(2) swap(int* out) {
  __shared__ int mine[32];
  const auto cluster = cooperative_groups::this_cluster();
  mine[threadIdx.x] = blockIdx.x;
  cluster.sync();
  out[blockIdx.x * 32 + threadIdx.x] =
      cluster.map_shared_rank(mine, cluster.block_rank() ^ 1)[threadIdx.x];
}
