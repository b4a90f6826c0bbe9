// CUB's single-pass scan with decoupled look-back. The first of two launches sets its tiles up.
#include <cub/agent/single_pass_scan_operators.cuh>
#include <cub/block/block_scan.cuh>

constexpr int threads = 64;
struct Plus {
  template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};

template <class T> __global__ void scan(T* values, void* storage, unsigned* blocks_begun) {
  using Tiles = cub::ScanTileState<T>;
  using LookBack = cub::TilePrefixCallbackOp<T, Plus, Tiles>;
  using Scan = cub::BlockScan<T, threads>;
  __shared__ typename Scan::TempStorage of_scan;
  __shared__ typename LookBack::TempStorage of_look_back;
  Tiles tiles;
  tiles.Init(gridDim.x, storage, 1 << 20);
  if (__syncthreads_or(threadIdx.x == 0 && atomicAdd(blocks_begun, 1) < gridDim.x))
    return tiles.InitializeStatus(gridDim.x);

  T& mine = values[blockIdx.x * threads + threadIdx.x];
  T value = mine;
  if (blockIdx.x == 0) {
    T total;
    Scan(of_scan).InclusiveScan(value, value, Plus{}, total);
    if (threadIdx.x == 0) tiles.SetInclusive(0, total);
  } else {
    LookBack look_back(tiles, of_look_back, Plus{}, blockIdx.x);
    Scan(of_scan).InclusiveScan(value, value, Plus{}, look_back);
  }
  mine = value;
}
