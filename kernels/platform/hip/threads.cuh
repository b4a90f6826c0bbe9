// Thread indices, block and wave barriers, shuffles and clocks.
#pragma once

#include "../types.cuh"

// Device code cannot ask for its clocks' rates, so the lab passes hipDeviceAttributeWallClockRate
// and hipDeviceAttributeClockRate here. A wrong rate scales times and time-outs, and nothing else.
#ifndef BL_WALL_CLOCK_KHZ
#define BL_WALL_CLOCK_KHZ 100000
#endif
#ifndef BL_SHADER_CLOCK_KHZ
#define BL_SHADER_CLOCK_KHZ 2000000
#endif

namespace bl {

constexpr u32 least_warp_size = 32;
BL_DEVICE u32 warp_size() { return warpSize; }

}  // namespace bl

#include "../simt.cuh"

namespace bl {

// A wave runs in lockstep, so its operations need no lane count.
BL_DEVICE void sync_warp(u32 = 0) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
BL_DEVICE bool warp_all(bool vote, u32 = 0) { return __all(vote); }
BL_DEVICE u64 warp_ballot(bool vote, u32 = 0) { return __ballot(vote); }
template <class T> BL_DEVICE T shuffle(T value, u32 from_lane, u32 = 0) {
  return __shfl(value, int(from_lane));
}

// The wall clock, in ticks of another clock. The ratio has 16 fraction bits, and is applied in two
// halves so that the product overflows no sooner than the result.
template <u64 khz> BL_DEVICE u64 wall_clock_at() {
  constexpr u64 ratio = (khz << 16) / u64(BL_WALL_CLOCK_KHZ);
  const u64 ticks = wall_clock64();
  return (ticks >> 16) * ratio + ((ticks & 0xffff) * ratio >> 16);
}

BL_DEVICE u64 nanoseconds() { return wall_clock_at<1'000'000>(); }

// Counts through all 32 bits on every card, so that differences are right. RDNA's cycle counter
// may have only 20, so there it is the wall clock at the shader clock's nominal rate.
BL_DEVICE u32 cycles() {
#ifdef __GFX9__
  return u32(clock64());
#else
  return u32(wall_clock_at<BL_SHADER_CLOCK_KHZ>());
#endif
}

// Adds up short steps of the cycle counter, so its width does not matter.
BL_DEVICE void spin_for(u32 duration) {
  constexpr u32 narrowest_counter = (1u << 20) - 1;
  u32 before = u32(clock64());
  for (u64 waited = 0; waited < duration;) {
    const u32 now = u32(clock64());
    waited += (now - before) & narrowest_counter;
    before = now;
  }
}

// s_sleep(1) lasts about 64 cycles.
BL_DEVICE void sleep_ns(u32 duration) {
  for (u64 slept = 0; slept < duration; slept += 32) __builtin_amdgcn_s_sleep(1);
}

BL_DEVICE void trap() { __builtin_trap(); }

BL_DEVICE void copy_bytes(void* to, const void* from, u64 bytes) {
  __builtin_memcpy(to, from, bytes);
}

}  // namespace bl

#include "../spin.cuh"
