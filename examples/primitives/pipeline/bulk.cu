// A tile is whole when `front` returns it, and it is not overwritten until every consumer warp has
// called `pop`. Nothing else is ordered. If this kernel wrote the source, it must call
// bl::chip::fence_async_proxy_global() before the tile is pushed. It needs sm_90.
#include "pipeline/bulk.cuh"

// Launch 256 threads: a producer warpgroup, and four consumer warps that add up the tiles.
__global__ void add_tiles(const bl::Vector* source, int tiles, unsigned* sums) {
  using Ring = bl::pipeline::Bulk<4, 2048>;  // stages, bytes per tile
  __shared__ Ring::State state;
  Ring ring(&state, 4);
  if (threadIdx.x < 128) {
    for (int tile = 0; tile < tiles; ++tile) ring.push(source + tile * Ring::vectors);
    ring.drain();
    return;
  }
  unsigned sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    sum += ring.front()[threadIdx.x - 128].words[0];
    ring.pop();
  }
  sums[threadIdx.x - 128] = sum;
}
