// Partial results. Every reduction comes down to one of three kinds, each with:
//   none()         what a thread with nothing to give gives
//   a + b          the two combined
//   over_warp()    a whole warp's combined
#pragma once

#include "../platform/arithmetic.cuh"

namespace bl {

// An unsigned sum, which wraps, or an unsigned maximum.
template <class Bits, class Combine> struct IntegerPartial {
  Bits bits;

  BL_DEVICE static IntegerPartial none() { return {0}; }
  BL_DEVICE IntegerPartial operator+(IntegerPartial other) const {
    return {Combine{}(bits, other.bits)};
  }
  BL_DEVICE IntegerPartial over_warp() const { return {warp_fold(bits, Combine{})}; }
};

// A sum carried as a double, with the exponent of its largest term, which shows up cancellation.
template <class Float> struct alignas(16) FloatPartial {
  double sum;
  u32 top;

  // Bits of a block's sum that reach the other blocks. For floats, they fit in one word with `top`.
  static constexpr int digits = sizeof(Float) == 4 ? 40 : 53;

  BL_DEVICE static FloatPartial none() { return {-0.0, 0}; }  // -0 + x is x, even for x = -0
  BL_DEVICE FloatPartial operator+(FloatPartial other) const {
    return {sum + other.sum, most(top, other.top)};
  }
  BL_DEVICE FloatPartial over_warp() const {
    return {warp_fold(sum, Plus{}), warp_fold(top, Larger{})};
  }
  BL_DEVICE FloatPartial over_eight_lanes() const {
    return {eight_fold(sum, Plus{}), eight_fold(top, Larger{})};
  }
};

}  // namespace bl
