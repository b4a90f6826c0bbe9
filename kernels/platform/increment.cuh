// The wrapping atomic increment, at device scope: a word that has reached `limit` becomes 0.
// ptxas surrounds an add with code that combines a warp's lanes, which only slows a lone thread.
#pragma once

#include "platform.cuh"

namespace bl {

// Returns the old value. Releases and acquires.
BL_DEVICE u32 fetch_increment(u32* word, u32 limit) {
#if defined(__HIP__) || defined(__HIPCC_RTC__)
  fence<Scope::device, Order::release>();
  const u32 old = atomicInc(word, limit);
  fence<Scope::device, Order::acquire>();
#else
  inject_delay();
  u32 old;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(old)
               : "l"(ptx::address<Scope::device>(word)), "r"(limit)
               : "memory");
#endif
  return old;
}

// Adds 1, and releases. The thread does not wait for it.
BL_DEVICE void increment(u32* word) {
#if defined(__HIP__) || defined(__HIPCC_RTC__)
  add<Scope::device, Order::release>(word, 1);
#else
  inject_delay();
  asm volatile("red.release.gpu.global.inc.u32 [%0], 0xffffffff;"
               :
               : "l"(ptx::address<Scope::device>(word))
               : "memory");
#endif
}

}  // namespace bl
