// Each block writes its shared memory, meets, and reads the next block's.
#pragma once

#include "common.cuh"

PLAIN_LOOP(__cluster_dims__()) {
  using Payload = Tile<bytes, threads>;
  Subject barrier(&bl::block_shared<Subject::State>());
  const char* next = (char*)__cluster_map_shared_rank(shared, (blockIdx.x + 1) % count);
  unsigned wrong = 0;
#pragma unroll 8
  for (unsigned round = 1; round != rounds + 1; ++round) {
    Payload::write(shared + round % 2 * bytes, threadIdx.x, round + wrong);
    meet(barrier);
    wrong |= Payload::check(next + round % 2 * bytes, threadIdx.x, round);
  }
  barrier.sync();  // a peer may still be reading this block
  if (wrong) *errors = 1;
}
