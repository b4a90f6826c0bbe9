// Every write that a block made to its own shared memory before the barrier is visible to every
// block of the cluster after it. It does not order global memory, nor writes into a peer's shared
// memory. That a peer may then overwrite what this block read rests on tested machine code, not on
// PTX's words; other compilers get the full release. It needs sm_90.
#include "cluster/tuned.cuh"

// Two blocks of 256 threads swap their values.
__global__ void __cluster_dims__(2) swap_blocks(float* x) {
  __shared__ float tile[256];
  tile[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  bl::cluster::Tuned(nullptr).sync();
  const float* peer = bl::chip::peer_pointer(tile, bl::chip::cluster_rank() ^ 1);
  x[blockIdx.x * 256 + threadIdx.x] = peer[threadIdx.x];
  bl::cluster::Tuned(nullptr).sync();  // no block exits while its peer may still read it
}
