// The block's 16 hardware barriers. Whole warps take part, and `threads` counts all their lanes.
// These are the unaligned forms, so warps with different roles may arrive from different branches.
#pragma once

#include "core.cuh"

namespace bl::chip {

// Arrives and waits. Orders all memory among those who take part.
BL_DEVICE void barrier_sync(u32 id, u32 threads) {
  inject_delay();
  asm volatile("barrier.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// Arrives and goes on. Its earlier accesses are ordered before those of the threads that wait.
BL_DEVICE void barrier_arrive(u32 id, u32 threads) {
  inject_delay();
  asm volatile("barrier.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

}  // namespace bl::chip
