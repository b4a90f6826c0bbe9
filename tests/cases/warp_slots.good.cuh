// An ordinary float sum, with no exact cancellation and a slot for each warp.
// family: allreduce
// participants: 1..1024
// grid_size: fixed
#include "grid/counter.cuh"
#include "support/reduction.cuh"
struct Barrier {
  using Value = float;
  static constexpr bl::Operation operation = bl::sum;
  struct State { float partial[1024]; bl::grid::Counter<>::State grid; };
  State* state;
  __device__ explicit Barrier(State* state) : state(state) {}
  __device__ float reduce(float value) {
    __shared__ float of_warp[32];
    for (int distance = 16; distance > 0; distance /= 2)
      value += __shfl_xor_sync(~0u, value, distance);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    float total = 0;
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) total += of_warp[warp];
    if (threadIdx.x == 0) state->partial[blockIdx.x] = total;
    bl::grid::Counter<>(&state->grid).sync();
    total = 0;
    for (unsigned block = threadIdx.x % 32; block < gridDim.x; block += 32)
      total += state->partial[block];
    for (int distance = 16; distance > 0; distance /= 2)
      total += __shfl_xor_sync(~0u, total, distance);
    bl::grid::Counter<>(&state->grid).sync();
    return total;
  }
};
