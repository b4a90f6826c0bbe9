// Each thread writes shared memory, meets, and reads another thread's words.
#pragma once

#include "common.cuh"

PLAIN_LOOP() {
  using Payload = Tile<bytes * threads, threads>;
  Subject barrier(&bl::block_shared<Subject::State>(), {0, threads, bl::thread_rank()});
  unsigned wrong = 0;
#pragma unroll 8
  for (unsigned round = 1; round != rounds / 8 * 8 + 1; ++round) {
    char* half = shared + round % 2 * threads * bytes;
    Payload::write(half, threadIdx.x, round + wrong);
    meet(barrier);
    wrong |= Payload::check(half, threads - 1 - threadIdx.x, round);
  }
  if (wrong) *errors = 1;
}
