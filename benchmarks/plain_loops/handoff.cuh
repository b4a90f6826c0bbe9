// In its turn, each warpgroup reads the last one's payload and writes its own.
#pragma once

#include "common.cuh"

PLAIN_LOOP() {
  using Payload = Tile<bytes, 128>;
  const unsigned group = __shfl_sync(~0u, threadIdx.x / 128, 0), thread = threadIdx.x % 128;
  Subject turns(&bl::block_shared<Subject::State>(), group);
  const char* previous = shared + (group + count - 1) % count * bytes;
  Payload::write(shared + group * bytes, thread, 0);
  __syncthreads();
  turns.set_up();
  unsigned wrong = 0;
#pragma unroll(bytes == 0 ? 8 : 4)
  for (unsigned lap = 0; lap != rounds / count; ++lap) {
    const unsigned turn = lap * count + group;
    turns.enter();
    wrong |= Payload::check(previous, thread, turn);
    Payload::write(shared + group * bytes, thread, turn + 1 + wrong);
    turns.leave();
  }
  turns.drain();
  if (wrong) *errors = 1;
}
