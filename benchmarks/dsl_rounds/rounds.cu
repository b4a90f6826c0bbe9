// The C++ twins of the kernels in in_triton.py and in_numba.py.
#include "allreduce/tuned.cuh"
#include "grid/tuned.cuh"
#include "host/state_of.cuh"

using Grid = bl::grid::Tuned;
using Sum = bl::allreduce::Tuned<float>;

extern "C" __global__ void bare(float* x, int rounds, bl::StateOf<Grid> g) {
  Grid grid(g.state);
  for (int round = 0; round < rounds; ++round) grid.sync();
  x[blockIdx.x * blockDim.x + threadIdx.x] = rounds;
}

extern "C" __global__ void with_data(float* x, int rounds, bl::StateOf<Grid> g) {
  Grid grid(g.state);
  const int n = gridDim.x * blockDim.x;
  const int mine = blockIdx.x * blockDim.x + threadIdx.x;
  const int theirs = (mine + blockDim.x) % n;
  for (int round = 0; round < rounds; ++round) {
    x[(~round & 1) * n + mine] = x[(round & 1) * n + theirs] + 1;
    grid.sync();
  }
}

extern "C" __global__ void float_sum(float* x, int rounds, bl::StateOf<Sum> s) {
  Sum sum(s.state);
  const int mine = blockIdx.x * blockDim.x + threadIdx.x;
  const float scale = 1.0f / (gridDim.x * blockDim.x);
  const float step = x[mine] + 1;
  float mean = 0;
  for (int round = 0; round < rounds; ++round) mean = sum.reduce(mean + step) * scale;
  x[mine] = mean;
}
