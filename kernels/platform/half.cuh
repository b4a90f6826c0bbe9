// The two 16-bit floating-point formats, with no vendor header. Both round to nearest even.
#pragma once

#include "platform.cuh"

namespace bl {

struct Half {
  unsigned short bits;

#if !defined(__HIP__) && !defined(__HIPCC_RTC__)
  BL_DEVICE static Half round(float value) {
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
  }

  // Unless it is volatile, the compiler hoists it out of loops, and runs out of registers.
  BL_DEVICE operator float() const {
    float value;
    asm volatile("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }

  // One of the two in a word. Index 0 is at the lower address.
  BL_DEVICE static float unpack(u32 word, u32 index) {
    Half both[2];
    asm("mov.b32 {%0, %1}, %2;" : "=h"(both[0].bits), "=h"(both[1].bits) : "r"(word));
    return both[index];
  }
#else
  BL_DEVICE static Half round(float value) { return bit_cast<Half>(_Float16(value)); }
  BL_DEVICE operator float() const { return bit_cast<_Float16>(bits); }
  BL_DEVICE static float unpack(u32 word, u32 index) {
    return Half{static_cast<unsigned short>(word >> 16 * index)};
  }
#endif
};

struct BFloat16 {
  unsigned short bits;

  BL_DEVICE static BFloat16 round(float value) {
    BFloat16 rounded;
#if BL_PTX >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(value));
#else
    const u32 all = bit_cast<u32>(value), last_kept_bit = all >> 16 & 1;
    const bool is_nan = value != value;
    rounded.bits = is_nan ? 0x7fff : (all + 0x7fff + last_kept_bit) >> 16;
#endif
    return rounded;
  }

  BL_DEVICE operator float() const { return unpack(bits, 0); }
  BL_DEVICE static float unpack(u32 word, u32 index) {
    return bit_cast<float>(index == 0 ? word << 16 : word & 0xffff0000);
  }
};

}  // namespace bl
