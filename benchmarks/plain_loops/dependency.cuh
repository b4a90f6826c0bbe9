// The first of each four blocks waits for the others' payloads, and then lets them write again.
// Each of the two directions counts as a round.
#pragma once

#include "common.cuh"

PLAIN_LOOP(__launch_bounds__(threads, 1)) {
  using Payload = Tile<bytes, threads>;
  Subject::State* states = (Subject::State*)state + blockIdx.x / 4 * 2;
  Subject written(states), read(states + 1);
  const unsigned split = blockIdx.x % 4;
  unsigned wrong = 0;
  for (unsigned pass = 1; pass != (rounds + 3) / 2; ++pass) {
    char* own = data + (pass % 2 * count + blockIdx.x) * bytes;
    if (split == 0) {
      if (pass != 1) read.signal();
      written.wait(3);
      for (int k = 1; k < 4; ++k) wrong |= Payload::check(own + k * bytes, threadIdx.x, pass);
    } else {
      if (pass != 1) read.wait(1, {split - 1, 3});
      Payload::write(own, threadIdx.x, pass);
      written.signal();
    }
  }
  if (wrong) *errors = 1;
}
