// nvcc -std=c++17 -arch=native -I ../kernels from_nvcc.cu -o smooth && ./smooth
#include <cstdio>

#include "host/launch.cuh"
#include "smooth.cuh"

int main() {
  bl::NewState<Grid> grid;
  bl::NewState<Sum> sum;
  const unsigned n = bl::sm_count() * 256;
  float* x;
  if (cudaMallocManaged(&x, 2 * n * sizeof(float)) != cudaSuccess) return 1;
  for (unsigned i = 0; i < n; ++i) x[i] = i;
  bl::safe_launch(smooth, {bl::sm_count(), 256}, x, 10, grid, sum);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  printf("%g %g\n", x[0], x[1]);
}
