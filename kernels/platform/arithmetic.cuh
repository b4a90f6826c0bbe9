// Arithmetic for which CUDA has an instruction of its own, with the plain form for everyone else.
#pragma once

#include "platform.cuh"

#if defined(__CUDA_ARCH__) && !defined(__HIP__) && !defined(BL_HOST)
#define BL_PTX __CUDA_ARCH__
#else
#define BL_PTX 0
#endif

namespace bl {

// Combines a whole warp's values in a fixed order. Every lane gets the result.
template <class T, class Combine> BL_DEVICE T warp_fold(T value, Combine combine) {
  for (u32 distance = warp_size() / 2; distance != 0; distance /= 2) {
#if BL_PTX
    value = combine(value, __shfl_xor_sync(~0u, value, distance));
#else
    value = combine(value, shuffle(value, lane_rank() ^ distance, warp_size()));
#endif
  }
  return value;
}

struct Plus {
  template <class T> BL_DEVICE T operator()(T a, T b) const { return a + b; }
};

struct Larger {
  template <class T> BL_DEVICE T operator()(T a, T b) const { return most(a, b); }
};

#if BL_PTX >= 800
BL_DEVICE u32 warp_fold(u32 value, Plus) { return __reduce_add_sync(~0u, value); }
BL_DEVICE u32 warp_fold(u32 value, Larger) { return __reduce_max_sync(~0u, value); }

// The low half goes in two pieces, so that their carries are kept.
BL_DEVICE u64 warp_fold(u64 value, Plus plus) {
  return (u64(warp_fold(u32(value >> 32), plus)) << 32) +
         (u64(warp_fold(u32(value) >> 16, plus)) << 16) + warp_fold(u32(value) & 0xffff, plus);
}

BL_DEVICE u64 warp_fold(u64 value, Larger larger) {
  const u32 high = warp_fold(u32(value >> 32), larger);
  return u64(high) << 32 | warp_fold(value >> 32 == high ? u32(value) : 0u, larger);
}
#endif

// Cards with double-precision tensor cores add a warp up in two products with a matrix of ones.
#if BL_PTX == 800 || BL_PTX == 900 || BL_PTX == 1000
BL_DEVICE double warp_fold(double value, Plus) {
  double even, odd;
  for (int pass = 0; pass < 2; ++pass) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%4, %4};"
                 : "=d"(even), "=d"(odd) : "d"(1.0), "d"(value), "d"(-0.0));
    value = even + odd;
  }
  return even;
}
#endif

// Conversions that keep subnormals even under -ftz=true, which CuPy always passes.
BL_DEVICE double widen(double value) { return value; }

BL_DEVICE double widen(float value) {
  double wide = value;
#if BL_PTX
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
#endif
  return wide;
}

template <class Float> BL_DEVICE Float narrow(double wide) {
  Float value = Float(wide);
#if BL_PTX
  if constexpr (sizeof value == 4) asm("cvt.rn.f32.f64 %0, %1;" : "=f"(value) : "d"(wide));
#endif
  return value;
}

}  // namespace bl

#undef BL_PTX
