// Arithmetic for which CUDA has an instruction of its own, with the plain form for everyone else.
#pragma once

#include "platform.cuh"

namespace bl {

// A built-in operator is commutative, and has an `identity` that may stand in for a missing value.
template <class Combine> constexpr bool is_built_in = false;

struct Plus {
  template <class T> BL_DEVICE static T identity() { return -T(0); }  // -0 + x is x, even for -0
  template <class T> BL_DEVICE T operator()(T a, T b) const { return a + b; }

  // Keeps subnormals even under -ftz=true, which CuPy always passes.
  BL_DEVICE float operator()(float a, float b) const {
    float sum = a + b;
#if BL_PTX
    asm("add.rn.f32 %0, %1, %2;" : "=f"(sum) : "f"(a), "f"(b));
#endif
    return sum;
  }
};

// The maximum of unsigned integers.
struct Larger {
  template <class T> BL_DEVICE static T identity() { return 0; }
  template <class T> BL_DEVICE T operator()(T a, T b) const { return most(a, b); }
};

template <> inline constexpr bool is_built_in<Plus> = true;
template <> inline constexpr bool is_built_in<Larger> = true;

// Returns the value of the lane whose rank differs from the caller's in these bits.
template <class T> BL_DEVICE T shuffle_xor(T value, u32 lane_bits) {
#if BL_PTX
  return __shfl_xor_sync(~0u, value, lane_bits);
#else
  return shuffle(value, lane_rank() ^ lane_bits, warp_size());
#endif
}

// Combines values that one thread holds, as a tree.
template <class T, u32 length, class Combine>
BL_DEVICE T fold_in_place(T (&values)[length], Combine combine) {
#pragma unroll
  for (u32 distance = 1; distance < length; distance *= 2) {
#pragma unroll
    for (u32 i = 0; i + distance < length; i += 2 * distance)
      values[i] = combine(values[i], values[i + distance]);
  }
  return values[0];
}

// Combines the values of so many lanes, which are `stride` apart. The shuffles overlap, so this
// takes little longer than combining two.
template <u32 lanes, class T, class Combine>
BL_DEVICE T fold_across(T value, Combine combine, u32 stride) {
  T values[lanes] = {value};
#pragma unroll
  for (u32 i = 1; i < lanes; ++i) values[i] = shuffle_xor(value, i * stride);
  return fold_in_place(values, combine);
}

// Combines a whole warp's values with a built-in operator. Every lane gets the result.
template <class T, class Combine> BL_DEVICE T warp_fold(T value, Combine combine) {
  value = fold_across<8>(value, combine, 1);
  return warp_size() == 64 ? fold_across<8>(value, combine, 8) : fold_across<4>(value, combine, 8);
}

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

BL_DEVICE double warp_fold(double value, Plus) {
  const SumsOfFour sums = sums_of_four(value);
  return sums_of_four(sums.first + sums.second).first;
}
#endif

// Each hexadecimal digit of `picks` says which byte stands in its place: 0 to 3 are those of `low`,
// and 4 to 7 those of `high`.
template <u32 picks> BL_DEVICE u32 pick_bytes(u32 low, u32 high) {
#if BL_PTX
  return __byte_perm(low, high, picks);
#else
  const u64 both = u64(high) << 32 | low;
  u32 picked = 0;
  for (u32 i = 0; i < 4; ++i) picked |= u32(both >> 8 * (picks >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
#endif
}

// Conversions that keep subnormals even under -ftz=true.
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
