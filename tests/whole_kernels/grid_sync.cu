// Cooperative groups' grid barrier: each block reads what the next one wrote.
#include <cooperative_groups.h>

__global__ void rotate(int* slots, int* out, int rounds) {
  const auto grid = cooperative_groups::this_grid();
  const int self = grid.thread_rank(), next = (self + blockDim.x) % grid.size();
  int value = self;
  for (int round = 0; round < rounds; ++round) {
    slots[self] = value;
    grid.sync();
    value = slots[next];
    grid.sync();
  }
  out[self] = value;
}
