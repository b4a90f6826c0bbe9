// The threads of a PE that call a team barrier together: one thread, one wave or the workgroup.
#pragma once

#include "../platform/platform.cuh"

namespace bl::team {

struct Thread {
  BL_DEVICE static u32 rank() { return 0; }
  BL_DEVICE static u32 size() { return 1; }
  BL_DEVICE static void meet() {}
};

// Any one wave, 32 or 64 wide, or the partial wave that ends a workgroup.
struct Wave {
  BL_DEVICE static u32 rank() { return lane_rank(); }
  BL_DEVICE static u32 size() {
    return least(warp_size(), block_threads() - warp_rank() * warp_size());
  }
  BL_DEVICE static void meet() { sync_warp(size()); }
};

struct Workgroup {
  BL_DEVICE static u32 rank() { return thread_rank(); }
  BL_DEVICE static u32 size() { return block_threads(); }
  BL_DEVICE static void meet() { sync_block(); }
};

// Whether this wave has a share of `count` items, dealt one per caller. A wave that branches as
// one is faster than one that diverges.
template <class Caller> BL_DEVICE bool wave_has_work(u32 count) {
  return Caller::rank() - Caller::rank() % warp_size() < count;
}

}  // namespace bl::team
