// Each kernel reads the next block's payload and writes its own.
#pragma once

#include "common.cuh"

// One step of a chain, which `round` numbers from 0.
extern "C" __global__ void plain(void*, char* data, unsigned round, unsigned* errors) {
  using Payload = Tile<bytes, threads>;
  const char* from = data + (round % 2 * count + (blockIdx.x + 1) % count) * bytes;
  char* to = data + ((round + 1) % 2 * count + blockIdx.x) * bytes;
  Subject::begin_step();
  const unsigned wrong = Payload::check(from, threadIdx.x, round);
  Payload::write(to, threadIdx.x, round + 1 + wrong);
  if (wrong) *errors = 1;
}
