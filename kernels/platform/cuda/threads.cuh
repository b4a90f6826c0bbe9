// Thread indices, block and warp barriers, shuffles and clocks.
#pragma once

#include "../types.cuh"
#include "version.cuh"

namespace bl {

constexpr u32 least_warp_size = 32;
BL_DEVICE u32 warp_size() { return 32; }

}  // namespace bl

#include "../simt.cuh"

namespace bl {

// Warp operations take `lanes`, the number of leading lanes that call them, for partial warps.
BL_DEVICE u32 lane_mask(u32 lanes) { return ~0u >> (32 - lanes); }

// A barrier for those lanes, which orders memory among them.
BL_DEVICE void sync_warp(u32 lanes = 32) { __syncwarp(lane_mask(lanes)); }

// These exchange registers and order no memory.
BL_DEVICE bool warp_all(bool vote, u32 lanes = 32) { return __all_sync(lane_mask(lanes), vote); }
BL_DEVICE u64 warp_ballot(bool vote, u32 lanes = 32) {
  return __ballot_sync(lane_mask(lanes), vote);
}
template <class T> BL_DEVICE T shuffle(T value, u32 from_lane, u32 lanes = 32) {
  return __shfl_sync(lane_mask(lanes), value, from_lane);
}

// The SM's own clock. It wraps within seconds: use differences.
BL_DEVICE u32 cycles() {
  u32 now;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now)::"memory");
  return now;
}

// A busy wait of so many cycles, far finer than sleep_ns.
BL_DEVICE void spin_for(u32 duration) {
  const u32 start = cycles();
  while (cycles() - start < duration) {}
}

// One clock for the whole card, in steps of 32 ns on Hopper and about 1 us on older cards.
BL_DEVICE u64 nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
  return now;
}

// Yields the SM for anything from 0 to twice the time asked.
BL_DEVICE void sleep_ns(u32 duration) { __nanosleep(duration); }

BL_DEVICE void trap() { __trap(); }

BL_DEVICE void copy_bytes(void* to, const void* from, u64 bytes) { memcpy(to, from, bytes); }

}  // namespace bl

#include "../spin.cuh"
