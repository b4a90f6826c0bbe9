// Reading data that is used once and that no running kernel writes, such as a model's weights.
#pragma once

#include "platform.cuh"

namespace bl {

struct alignas(8) TwoWords { u32 words[2]; };

// Keeps the words out of the L1. It is no ld.global.nc, which ptxas would move to after a wait.
BL_DEVICE TwoWords load_once(const TwoWords* global) {
#if BL_PTX
  TwoWords two;
  asm volatile("ld.global.L1::no_allocate.v2.b32 {%0, %1}, [%2];"
               : "=r"(two.words[0]), "=r"(two.words[1])
               : "l"(__cvta_generic_to_global(global)) : "memory");
  return two;
#else
  return *global;
#endif
}

// A hint, by a whole block, to fetch these bytes into the L2. They are a multiple of 16, and so is
// their address. AMD's cards have no such instruction.
BL_DEVICE void prefetch_to_l2(const void* first, u32 bytes) {
#if BL_PTX >= 900
  if (thread_rank() == block_threads() - 1)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                 ::"l"(__cvta_generic_to_global(first)), "r"(bytes) : "memory");
#elif BL_PTX
  constexpr u32 line = 128;
  for (u32 offset = thread_rank() * line; offset < bytes; offset += block_threads() * line)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(first) + offset));
#endif
}

}  // namespace bl
