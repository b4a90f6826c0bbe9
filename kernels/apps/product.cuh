// A matrix-vector product of 16-bit floats, with float sums. `threads` threads share each row.
// Columns are dealt out to them in pieces of four, as an all-gather deals out its vector.
#pragma once

#include "../platform/arithmetic.cuh"
#include "../platform/half.cuh"
#include "../platform/prefetch.cuh"
#include "../support/values.cuh"
#include "unrolled.cuh"

namespace bl::apps {

constexpr u32 piece_length = 4;
constexpr u32 lanes = 32;  // that add together: a warp, or half of a wave of 64

// One thread's share of a vector, or of a matrix's row.
template <class Format, u32 columns, u32 threads> struct Share {
  static constexpr u32 size = columns / threads, pieces = size / piece_length;
  TwoWords at[pieces];

  BL_DEVICE static Share load(const void* vector) {
    Share share;
    BL_EACH(p, 0, pieces) share.at[p] = first_piece(vector)[p * threads];
    return share;
  }

  BL_DEVICE static Share load_streamed(const void* row) {
    Share share;
    BL_EACH(p, 0, pieces) share.at[p] = load_once(first_piece(row) + p * threads);
    return share;
  }

  BL_DEVICE float operator[](u32 i) const {
    return Format::unpack(at[i / piece_length].words[i % piece_length / 2], i % 2);
  }

 private:
  BL_DEVICE static const TwoWords* first_piece(const void* vector) {
    return static_cast<const TwoWords*>(vector) + threadIdx.x % threads;
  }
};

// The same as floats. It takes twice the registers, and saves a conversion at each use.
template <class Packed> struct Widened : Array<float, Packed::size> {
  Widened() = default;
  BL_DEVICE Widened(const Packed& share) { BL_EACH(i, 0, Packed::size) this->at[i] = share[i]; }
};

// Adds this thread's share of a dot product to `sum`.
template <class Row, class Vector>
BL_DEVICE float dot(const Row& row, const Widened<Vector>& x, float sum = 0) {
  BL_EACH(i, 0, Vector::size) sum += row[i] * x[i];
  return sum;
}

// Adds each of `count` values over the lanes, and gives lane n the total of the value at
// n * count / lanes. Each shuffle halves the values that a lane carries on with.
template <u32 count, u32 distance = lanes / 2>
BL_DEVICE float add_over_lanes(const float (&values)[count]) {
  static_assert(count <= lanes && (count & (count - 1)) == 0, "takes a power of two of values");
  float kept[(count + 1) / 2];
  if constexpr (count == 1) {
    kept[0] = values[0] + shuffle_xor(values[0], distance);
  } else {
    const bool keeps_upper = threadIdx.x & distance;
    BL_EACH(i, 0, count / 2) {
      const float lower = values[i], upper = values[count / 2 + i];
      kept[i] = (keeps_upper ? upper : lower) + shuffle_xor(keeps_upper ? lower : upper, distance);
    }
  }
  if constexpr (distance == 1) return kept[0];
  else return add_over_lanes<(count + 1) / 2, distance / 2>(kept);
}

}  // namespace bl::apps
