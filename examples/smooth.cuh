// Each step replaces every value of a ring by the sum of its neighbours, scaled to a mean of 1.
// `x` holds two rings of one value per thread. An even number of steps ends in the first.
#include "allreduce/tuned.cuh"
#include "grid/tuned.cuh"
#include "host/state_of.cuh"

using Grid = bl::grid::Tuned;
using Sum = bl::allreduce::Tuned<float>;

extern "C" __global__ void smooth(float* x, int steps, bl::StateOf<Grid> g, bl::StateOf<Sum> s) {
  Grid grid(g.state);
  Sum sum(s.state);
  const int n = gridDim.x * blockDim.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int step = 0; step < steps; ++step) {
    const float* from = x + step % 2 * n;
    const float mine = from[(i + n - 1) % n] + from[(i + 1) % n];
    x[(step + 1) % 2 * n + i] = mine * n / sum.reduce(mine);
    grid.sync();
  }
}
