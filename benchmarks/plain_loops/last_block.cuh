// A launch is one round: each block writes its payload, and the last of each four reads all theirs.
#pragma once

#include "common.cuh"

// Some contenders need the caller's rank.
template <class B> __device__ auto arrive(B done, int) -> decltype(done.arrive(4, 0)) {
  return done.arrive(4, blockIdx.x % 4);
}
template <class B> __device__ bool arrive(B done, long) { return done.arrive(4); }

PLAIN_LOOP(__launch_bounds__(threads, 1)) {
  using Payload = Tile<bytes, threads>;
  const unsigned tile = blockIdx.x / 4;
  Payload::write(data + blockIdx.x * bytes, threadIdx.x, rounds);
  if (!arrive(Subject((Subject::State*)((char*)state + tile * 256)), 0)) return;
  unsigned wrong = 0;
  for (int k = 0; k < 4; ++k)
    wrong |= Payload::check(data + (tile * 4 + k) * bytes, threadIdx.x, rounds);
  if (wrong) *errors = 1;
}
