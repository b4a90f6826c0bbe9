// Each block sends a slice, and each thread reads one element of the whole vector.
#pragma once

#include "common.cuh"

PLAIN_LOOP() {
  constexpr unsigned slice = bytes / 4;
  static_assert(slice <= threads, "a thread sends at most one element");
  unsigned* vector = (unsigned*)shared;
  Subject gather((Subject::State*)state);
  unsigned wrong = 0;
  for (unsigned round = 1; round != rounds + 1; ++round) {
    if (threadIdx.x < slice) gather.send(threadIdx.x, round + wrong);
    gather.flip();
    gather.receive(vector);
    wrong |= vector[count * slice - 1 - threadIdx.x % (count * slice)] ^ round;
  }
  if (wrong) *errors = 1;
}
