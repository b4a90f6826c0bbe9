// Combining values within a warp, for any type and operator. Whole warps call these, and every lane
// gets the result. A user's operator is applied in the order of the lanes. So that no warp
// diverges, it may also be applied to zeroed values, and that result is dropped.
#pragma once

#include "../platform/arithmetic.cuh"
#include "values.cuh"

namespace bl {

template <class T> BL_DEVICE T shuffle_any(const T& value, u32 from_lane) {
  auto words = to_pieces<u32>(value);
  for (u32& word : words.at) word = shuffle(word, from_lane, warp_size());
  return from_pieces<T>(words);
}

template <class T> BL_DEVICE T select(bool takes_first, const T& first, const T& second) {
  auto words = to_pieces<u32>(second);
  for (u32 w = 0; w < sizeof words / 4; ++w)
    words[w] = takes_first ? to_pieces<u32>(first)[w] : words[w];
  return from_pieces<T>(words);
}

template <class Combine, class T, u32 length> BL_DEVICE T fold_array(Array<T, length> values) {
  return fold_in_place(values.at, Combine{});
}

// What a lane holds in place of a value that does not exist.
template <class T, class Combine> BL_DEVICE T padding_value() {
  if constexpr (is_built_in<Combine>) return Combine::template identity<T>();
  else return from_pieces<T>(PiecesOf<u32, T>{});
}

// Combines the values of the first `lanes` lanes. The others must hold the padding.
template <class Combine, class T> BL_DEVICE T fold_lanes(T value, u32 lanes) {
  if constexpr (is_built_in<Combine>) {
    return warp_fold(value, Combine{});
  } else {
#pragma unroll
    for (u32 distance = 1; distance < warp_size(); distance *= 2) {
      if (distance >= lanes) break;
      const T both = Combine{}(value, shuffle_any(value, lane_rank() + distance));
      value = select(lane_rank() + distance < lanes, both, value);
    }
    return shuffle_any(value, 0);
  }
}

// Combines the values of all lanes, for lane 0 alone.
template <class Combine, class T> BL_DEVICE T fold_into_first_lane(T value) {
  if constexpr (is_built_in<Combine>) {
    return warp_fold(value, Combine{});
  } else {
#pragma unroll
    for (u32 distance = 1; distance < warp_size(); distance *= 2)
      value = Combine{}(value, shuffle_any(value, lane_rank() + distance));
    return value;
  }
}

// A list is striped across this many lanes, whatever the warp size.
constexpr u32 stripe_lanes = least_warp_size;

// The place in such a list of the caller's value number `step`, and whether the list reaches it.
BL_DEVICE u32 striped_index(u32 step) { return step * stripe_lanes + lane_rank(); }
BL_DEVICE bool has_striped(u32 step, u32 length) {
  return lane_rank() < stripe_lanes && striped_index(step) < length;
}

// Combines a list of `length` values, at least one. A lane with no value holds the padding.
template <class Combine, class T, u32 loads>
BL_DEVICE T fold_striped(const Array<T, loads>& values, u32 length) {
  if constexpr (is_built_in<Combine>) {
    return warp_fold(fold_array<Combine>(values), Combine{});
  } else {
    T total = fold_lanes<Combine>(values[0], least(length, stripe_lanes));
#pragma unroll
    for (u32 step = 1; step < loads; ++step) {
      const u32 lanes = least(length - step * stripe_lanes, stripe_lanes);
      if (length > step * stripe_lanes)
        total = Combine{}(total, fold_lanes<Combine>(values[step], lanes));
    }
    return total;
  }
}

}  // namespace bl
