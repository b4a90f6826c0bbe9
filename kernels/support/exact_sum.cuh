// Float sums that survive cancellation and overflow, on top of any all-reduce of partial results.
#pragma once

#include "lane_fold.cuh"

namespace bl::exact {

// A sum carried as a double, with the exponent of its largest term, which shows up cancellation.
struct Partial {
  double sum;
  u64 top;
};

struct Add {
  template <class> BL_DEVICE static Partial identity() { return {-0.0, 0}; }
  BL_DEVICE Partial operator()(Partial a, Partial b) const {
    return {a.sum + b.sum, most(u32(a.top), u32(b.top))};
  }
};

BL_DEVICE Partial warp_fold(Partial mine, Add) {
  return {bl::warp_fold(mine.sum, Plus{}), bl::warp_fold(u32(mine.top), Larger{})};
}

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
template <class AllReduce>
BL_DEVICE double slice_by_slice(double rest, u32 top, u32 terms, AllReduce all_reduce) {
  int headroom = 0;
  while ((terms - 1) >> headroom != 0) ++headroom;
  const int width = 53 - headroom;
  double total = 0;  // in units of 2^unit
  for (int unit = int(top) - 1022 - width;;) {
    const double slice = double(i64(times_two_to(rest, -unit)));
    rest -= times_two_to(slice, unit);
    const Partial sliced = all_reduce(Partial{slice, top_of(rest)});
    total += sliced.sum;
    const int total_top = int(top_of(total)) + unit;
    if (sliced.top == 0 || (total != 0 && total_top > int(sliced.top) + headroom + 54))
      return times_two_to(total, unit);
    const int next_unit = least(int(sliced.top) - 1022, unit) - width;  // subnormals share a top
    if (total != 0) total = times_two_to(total, unit - next_unit);
    unit = next_unit;
  }
}

// One round, unless the sum overflowed or fell far below its largest term. Every thread sees the
// same partial result, so all take the same path.
template <class Float, class AllReduce>
BL_DEVICE Float sum_of(Float value, u32 terms, AllReduce all_reduce) {
  const double wide = widen(value);
  const Partial quick = all_reduce(Partial{wide, exponent_of(wide)});
  const u32 sum_top = exponent_of(quick.sum);
  const bool lost = sum_top + 4 < quick.top || sum_top == not_finite;
  const Float rounded = narrow<Float>(quick.sum);
  if (!lost) return rounded;
  if (quick.top != not_finite)
    return narrow<Float>(slice_by_slice(wide, u32(quick.top), terms, all_reduce));
  // Only the infinities and NaNs count: finite terms that overflowed must not cancel an infinity.
  const double special = exponent_of(wide) == not_finite ? wide : 0;
  return narrow<Float>(all_reduce(Partial{special, 0}).sum);
}

}  // namespace bl::exact

namespace bl {
template <> inline constexpr bool is_built_in<exact::Add> = true;
}  // namespace bl
