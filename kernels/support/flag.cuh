// A word that one block counts up and others watch.
#pragma once

#include "../platform/platform.cuh"

namespace bl {

// Barriers made of flags keep one for each block, so their state serves one grid size only:
// zero it again before launching a different number of blocks.
constexpr u32 max_flags = 8192;

// Each fence carries on all that the calling thread has seen, its own block's writes included.
BL_DEVICE void raise_flag(u32* flag, u32 round) {
  store<Scope::device, Order::release>(flag, round);
}

BL_DEVICE void await_flag(const u32* flag, u32 round, u32 backoff_ns) {
  wait_until<Scope::device>(flag, Reached{}, round, backoff_ns);
  fence<Scope::device, Order::acquire>();
}

}  // namespace bl
