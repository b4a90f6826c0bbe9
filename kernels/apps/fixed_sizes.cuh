// The whole block and the whole grid, in one dimension. Sizes that are known at compile time spare
// a collective its loops.
#pragma once

#include "../support/attendance.cuh"

namespace bl::apps {

template <u32 threads> struct BlockOf : WholeBlock {
  BL_DEVICE static u32 rank() { return threadIdx.x; }
  BL_DEVICE static u32 size() { return threads; }
};

template <u32 threads> BL_DEVICE u32 sync_and_count(const BlockOf<threads>&) {
  return sync_and_count(WholeBlock{});
}

template <u32 blocks> struct GridOf {
  BL_DEVICE static u32 rank() { return blockIdx.x; }
  BL_DEVICE static u32 size() { return blocks; }
};

}  // namespace bl::apps
