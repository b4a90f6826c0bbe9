// Warpgroups take turns in order, one at a time. Every write that a group made before it left, to
// shared or global memory, is visible to the next group once that has entered. It orders nothing
// for other blocks, and it does not wait for asynchronous copies or tensor-core operations.
#include "handoff/tuned.cuh"

// Launch 256 threads: two warpgroups update the same 128 values in turn.
__global__ void take_turns(float* x, int steps) {
  const unsigned group = threadIdx.x / 128;
  bl::handoff::Tuned<bl::UserIds<0, 1>> turns(nullptr, group);
  turns.set_up();
  for (int step = 0; step < steps; ++step) {
    turns.enter();
    x[threadIdx.x % 128] = 2 * x[threadIdx.x % 128] + group;
    turns.leave();
  }
  turns.drain();
}
