// Each block writes its payload, meets, and reads the next block's.
#pragma once

#include "common.cuh"

PLAIN_LOOP() {
  using Payload = Tile<bytes, threads>;
  Subject barrier((Subject::State*)state);
  const unsigned next = (blockIdx.x + 1) % count;
  unsigned wrong = 0;
  for (unsigned round = 1; round != rounds + 1; ++round) {
    char* half = data + round % 2 * count * bytes;
    Payload::write(half + blockIdx.x * bytes, threadIdx.x, round + wrong);
    meet(barrier);
    wrong |= Payload::check(half + next * bytes, threadIdx.x, round);
  }
  if (wrong) *errors = 1;
}
