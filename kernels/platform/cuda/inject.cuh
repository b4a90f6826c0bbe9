// What the GPU checker adds under BL_INJECT. Both hooks are empty in every other build.
#pragma once

#include "threads.cuh"

#ifdef BL_INJECT
// For each block, the value that its latest long wait awaited and the value that it saw.
__device__ bl::u64 bl_long_waits[8192][3];
#endif

namespace bl {

// Called before each load, store, atomic and fence: now and then, stalls for a few microseconds.
BL_DEVICE void inject_delay() {
#ifdef BL_INJECT
  u32 noise = (cycles() + block_rank() * 977 + thread_rank() * 131) * 0x9e3779b1u;
  noise = (noise ^ noise >> 15) * 0x85ebca6bu;
  if (noise >> 28 == 0) sleep_ns(noise >> 8 & 4095);
#endif
}

BL_DEVICE void note_failed_poll([[maybe_unused]] u64 awaited, [[maybe_unused]] u64 seen,
                                [[maybe_unused]] u32 failures) {
#ifdef BL_INJECT
  if (failures % 16384 != 0) return;
  volatile u64* record = bl_long_waits[block_rank() % 8192];
  record[0] = awaited, record[1] = seen, record[2] = nanoseconds();
#endif
}

}  // namespace bl
