// Arithmetic for which CUDA has an instruction of its own, with the plain form for everyone else.
#pragma once

#include "platform.cuh"

#if defined(__CUDA_ARCH__) && !defined(__HIP__)
#define BL_PTX __CUDA_ARCH__
#else
#define BL_PTX 0
#endif

namespace bl {

// Combines each group of `lanes` values in a fixed order. Every lane gets its group's result.
template <class T, class Combine> BL_DEVICE T lanes_fold(T value, Combine combine, u32 lanes) {
  for (u32 distance = lanes / 2; distance != 0; distance /= 2) {
#if BL_PTX
    value = combine(value, __shfl_xor_sync(~0u, value, distance));
#else
    value = combine(value, shuffle(value, lane_rank() ^ distance, warp_size()));
#endif
  }
  return value;
}

template <class T, class Combine> BL_DEVICE T warp_fold(T value, Combine combine) {
  return lanes_fold(value, combine, warp_size());
}

// The same for eight values that repeat across the warp.
template <class T, class Combine> BL_DEVICE T eight_fold(T value, Combine combine) {
  return lanes_fold(value, combine, 8);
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
BL_DEVICE u32 eight_fold(u32 value, Larger larger) { return warp_fold(value, larger); }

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

// Cards with double-precision tensor cores add by a product with a matrix of ones. It gives lane n
// the sums of lanes 8 (n % 4) onwards, four in each half.
#if BL_PTX == 800 || BL_PTX == 900 || BL_PTX == 1000
struct SumsOfFour { double first, second; };

BL_DEVICE SumsOfFour sums_of_four(double value) {
  SumsOfFour sums;
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%4, %4};"
               : "=d"(sums.first), "=d"(sums.second)
               : "d"(1.0), "d"(value), "d"(-0.0));
  return sums;
}

BL_DEVICE double eight_fold(double value, Plus) {
  const SumsOfFour sums = sums_of_four(value);
  return sums.first + sums.second;
}

BL_DEVICE double warp_fold(double value, Plus plus) {
  return sums_of_four(eight_fold(value, plus)).first;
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
