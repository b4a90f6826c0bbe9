// Each kernel copies the whole vector to shared memory, reads one element, and writes its slice.
#pragma once

#include "common.cuh"

// One step of a chain, which `round` numbers from 0.
extern "C" __global__ void plain(void*, char* data, unsigned round, unsigned* errors) {
  constexpr unsigned slice = bytes / 4, length = count * slice, vectors = (length + 3) / 4;
  const uint4* from = (const uint4*)data + round % 2 * vectors;
  unsigned* to = (unsigned*)((uint4*)data + (round + 1) % 2 * vectors) + blockIdx.x * slice;
  Subject::begin_step();
#pragma unroll
  for (unsigned first = 0; first < vectors; first += threads) {
    const unsigned i = first + threadIdx.x;
    if (vectors % threads == 0 || i < vectors) ((uint4*)shared)[i] = from[i];
  }
  __syncthreads();
  const unsigned wrong = ((unsigned*)shared)[length - 1 - threadIdx.x % length] ^ round;
  if (threadIdx.x < slice) to[threadIdx.x] = round + 1 + wrong;
  if (wrong) *errors = 1;
}
