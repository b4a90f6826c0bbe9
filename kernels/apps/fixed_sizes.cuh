// The whole block and the whole grid, in one dimension. They spare a collective the arithmetic of
// three dimensions and, where their size is known at compile time, its loops.
#pragma once

#include "../support/all_threads_present.cuh"

namespace bl::apps {

constexpr u32 any_size = 0;

template <u32 threads = any_size> struct BlockOf : WholeBlock {
  BL_DEVICE static u32 rank() {
    const u32 rank = threadIdx.x;
    if constexpr (threads != any_size) __builtin_assume(rank < threads);
    return rank;
  }
  BL_DEVICE static u32 size() { return threads == any_size ? blockDim.x : threads; }
};

template <u32 threads> BL_DEVICE u32 sync_and_count(const BlockOf<threads>&) {
  return sync_and_count(WholeBlock{});
}

template <u32 blocks = any_size> struct GridOf {
  BL_DEVICE static u32 rank() { return blockIdx.x; }
  BL_DEVICE static u32 size() { return blocks == any_size ? gridDim.x : blocks; }
};

}  // namespace bl::apps
