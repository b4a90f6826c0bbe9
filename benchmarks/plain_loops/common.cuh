// This folder has each family's loop as a user would write it, sharing no code with the harness.
// The benchmark first names the barrier's type as `Subject`, and the constants `bytes` (the
// payload), `threads` (per block), `count` (participants) and `work_cycles`.
// Every kernel takes (state, data, rounds, errors), with zeroed memory behind each pointer.
#pragma once

// A payload of `size` bytes that `sharers` threads write and read.
template <int size, int sharers> struct Tile {
  static constexpr bool is_wide = size >= 16 * sharers;
  static constexpr int per_thread = size / sharers / (is_wide ? 16 : 4);

  __device__ static void write(char* tile, int thread, unsigned value) {
#pragma unroll 8
    for (int i = 0; i < per_thread; ++i) {
      if (is_wide) ((uint4*)tile)[i * sharers + thread] = {value, value + 1, value + 2, value - 3};
      else ((unsigned*)tile)[i * sharers + thread] = value;
    }
  }

  // Zero if the words have the sum that was written.
  __device__ static unsigned check(const char* tile, int thread, unsigned value) {
    unsigned sum = 0;
#pragma unroll 8
    for (int i = 0; i < per_thread; ++i) {
      if (is_wide) {
        const uint4 four = ((const uint4*)tile)[i * sharers + thread];
        sum += four.x + four.y + four.z + four.w;
      } else {
        sum += ((const unsigned*)tile)[i * sharers + thread];
      }
    }
    return sum - value * (size / sharers / 4);
  }
};

__device__ inline void work() {
  const unsigned start = clock();
  while (unsigned(clock()) - start < work_cycles) {}
}

// The work stands between arrive and wait if the barrier has them, and otherwise before sync.
template <class B> __device__ auto meet_around_work(B& barrier, int) -> decltype(barrier.arrive()) {
  barrier.arrive();
  work();
  barrier.wait();
}
template <class B> __device__ void meet_around_work(B& barrier, long) {
  work();
  barrier.sync();
}
template <class B> __device__ void meet(B& barrier) {
  if constexpr (work_cycles == 0) barrier.sync();
  else meet_around_work(barrier, 0);
}

alignas(128) extern __shared__ char shared[];

#define PLAIN_LOOP(attributes)           \
  extern "C" __global__ void attributes \
  plain(void* state, char* data, unsigned rounds, unsigned* errors)
