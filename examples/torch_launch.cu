// The part that nvcc compiles. It includes nothing of PyTorch's, so it builds in seconds.
#include "host/launch.cuh"
#include "smooth.cuh"

extern const long state_bytes[] = {sizeof(Grid::State), sizeof(Sum::State)};

void launch_smooth(bl::LaunchShape shape, float* x, int steps, bl::StateMemory grid,
                   bl::StateMemory sum) {
  bl::safe_launch(smooth, shape, x, steps, grid, sum);
}
