// Each PE writes the next one's inbox, meets, and reads its own.
#pragma once

#include "common.cuh"

PLAIN_LOOP() {
  using Payload = Tile<bytes, threads>;
  struct Heap {
    Subject::State barrier;
    alignas(128) char inbox[2][bytes == 0 ? 16 : bytes];
  };
  Heap* heaps = (Heap*)state;
  Subject barrier(bl::transport::Blocks(sizeof(Heap)), &heaps[blockIdx.x].barrier);
  const unsigned next = (blockIdx.x + 1) % count;
  unsigned wrong = 0;
  for (unsigned round = 1; round != rounds + 1; ++round) {
    Payload::write(heaps[next].inbox[round % 2], threadIdx.x, round + wrong);
    barrier.sync();
    wrong |= Payload::check(heaps[blockIdx.x].inbox[round % 2], threadIdx.x, round);
  }
  if (wrong) *errors = 1;
}
