// Each block sends halo items to its two neighbours in a ring, and waits only for theirs. It has no
// fence, so it orders no other memory, and says nothing of any other block. All blocks must be
// resident. Zero the state once.
#include "exchange/tuned.cuh"

using Halos = bl::exchange::Tuned<256 * sizeof(float), float, 512>;  // up to 512 blocks

// A block of 256 threads holds one row, and averages it with the rows above and below.
__global__ void smooth_rows(float* x, int steps, Halos::State* state) {
  Halos halos(state);
  float mine = x[blockIdx.x * 256 + threadIdx.x];
  for (int step = 0; step < steps; ++step) {
    halos.send(threadIdx.x, mine, mine);
    halos.flip();
    const auto theirs = halos.receive(threadIdx.x);
    mine = (theirs.before + mine + theirs.after) / 3;
  }
  x[blockIdx.x * 256 + threadIdx.x] = mine;
}
