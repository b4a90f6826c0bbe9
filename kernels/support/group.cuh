// The threads that meet at a block barrier: whole warps, or the whole block.
#pragma once

#include "../platform/platform.cuh"

namespace bl {

struct Group {
  u32 index;    // differs between the groups that meet at the same time
  u32 threads;
  u32 rank;     // the caller's place among them

  // The lanes of the caller's warp: fewer than a warp's only at the end of a block.
  BL_DEVICE u32 lanes() const {
    return threads % warp_size() == 0 ? warp_size()
                                      : least(warp_size(), threads - (rank - lane_rank()));
  }
  BL_DEVICE u32 warps() const { return (threads + warp_size() - 1) / warp_size(); }
};

BL_DEVICE Group whole_block() { return {0, block_threads(), thread_rank()}; }

}  // namespace bl
