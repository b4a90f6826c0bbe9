// Each block sends its halo to both neighbours, and receives theirs.
#pragma once

#include "common.cuh"

__device__ inline unsigned difference(bl::Halo<unsigned> halo, unsigned value) {
  return (halo.before ^ value) | (halo.after ^ value);
}

// Where the exchange can peek, wait for the last item and then load all the others at once.
template <int items, class E>
__device__ auto receive_all(E& exchange, unsigned value, int) -> decltype(exchange.peek(0), 0u) {
  unsigned wrong = difference(exchange.receive((items - 1) * threads + threadIdx.x), value);
  decltype(exchange.peek(0)) peeked[items];
#pragma unroll
  for (int i = 0; i < items - 1; ++i) peeked[i] = exchange.peek(i * threads + threadIdx.x);
#pragma unroll
  for (int i = 0; i < items - 1; ++i)
    wrong |= difference(exchange.receive(i * threads + threadIdx.x, peeked[i]), value);
  return wrong;
}
template <int items, class E> __device__ unsigned receive_all(E& exchange, unsigned value, long) {
  unsigned wrong = 0;
#pragma unroll
  for (int i = 0; i < items; ++i)
    wrong |= difference(exchange.receive(i * threads + threadIdx.x), value);
  return wrong;
}

PLAIN_LOOP() {
  constexpr int per_thread = bytes / 4 / threads;
  Subject exchange((Subject::State*)state);
  unsigned wrong = 0;
  for (unsigned round = 1; round != rounds + 1; ++round) {
#pragma unroll
    for (int i = 0; i < per_thread; ++i)
      exchange.send(i * threads + threadIdx.x, round + wrong, round + wrong);
    exchange.flip();
    wrong |= receive_all<per_thread>(exchange, round, 0);
    __syncthreads();
  }
  if (wrong) *errors = 1;
}
