// Float sums that survive cancellation and overflow, on top of any exchange of partial results.
#pragma once

#include "partials.cuh"

namespace bl::float_sum {

constexpr u32 not_finite = 2047;

BL_DEVICE u32 exponent_of(double value) { return u32(bit_cast<u64>(value) >> 52) & 2047; }

// The same, but 0 for zero alone: |value| < 2^(top_of(value) - 1022).
BL_DEVICE u32 top_of(double value) { return most(exponent_of(value), value != 0); }

// In two steps, because the power itself may lie beyond a double's range.
BL_DEVICE double times_two_to(double value, int power) {
  const auto factor = [](int half) { return bit_cast<double>(u64(1023 + half) << 52); };
  return value * factor(power / 2) * factor(power - power / 2);
}

// Cuts the terms into slices from the top down, each so narrow that its sum is exact, until what is
// left cannot reach the total's last digit.
template <class Float, class Everyone>
BL_DEVICE double slice_by_slice(double rest, u32 top, u32 terms, Everyone& everyone) {
  int headroom = 0;
  while ((terms - 1) >> headroom != 0) ++headroom;
  const int width = FloatPartial<Float>::digits - headroom;
  double total = 0;  // in units of 2^unit
  for (int unit = int(top) - 1022 - width;;) {
    const double slice = double(i64(times_two_to(rest, -unit)));
    rest -= times_two_to(slice, unit);
    const FloatPartial<Float> sliced = everyone.combine(FloatPartial<Float>{slice, top_of(rest)});
    total += sliced.sum;
    const int total_top = int(top_of(total)) + unit;
    if (sliced.top == 0 || (total != 0 && total_top > int(sliced.top) + headroom + 54))
      return times_two_to(total, unit);
    const int next_unit = least(int(sliced.top) - 1022, unit) - width;  // subnormals share a top
    if (total != 0) total = times_two_to(total, unit - next_unit);
    unit = next_unit;
  }
}

// One exchange, unless the sum overflowed or fell far below its largest term. Every thread sees the
// same partial result, so all take the same path.
template <class Float, class Everyone> BL_DEVICE Float of(Float value, Everyone& everyone) {
  const double wide = widen(value);
  const FloatPartial<Float> quick = everyone.combine(FloatPartial<Float>{wide, exponent_of(wide)});
  const u32 sum_top = exponent_of(quick.sum);
  const bool lost = sum_top + 4 < quick.top || sum_top == not_finite;
  const Float rounded = narrow<Float>(quick.sum);
  if (!lost) return rounded;
  if (quick.top != not_finite)
    return narrow<Float>(slice_by_slice<Float>(wide, quick.top, everyone.terms(), everyone));
  // Only the infinities and NaNs count: finite terms that overflowed must not cancel an infinity.
  const double special = exponent_of(wide) == not_finite ? wide : 0;
  return narrow<Float>(everyone.combine(FloatPartial<Float>{special, 0}).sum);
}

}  // namespace bl::float_sum
