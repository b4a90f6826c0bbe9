// The types that the collectives take, and what their templates need of <type_traits>.
#pragma once

#include "../platform/platform.cuh"

namespace bl {

using int32 = i32;
using int64 = i64;
using uint16 = unsigned short;
using uint32 = u32;
using uint64 = u64;
using float32 = float;
using float64 = double;

// Several values that go in one round.
template <class T, u32 length> struct Array {
  T at[length];

  BL_DEVICE T& operator[](u32 i) { return at[i]; }
  BL_DEVICE const T& operator[](u32 i) const { return at[i]; }
};

using float32x2 = Array<float, 2>;
using float32x8 = Array<float, 8>;

// What argmin and argmax take and give.
template <class T> struct Indexed {
  T value;
  u32 index;
};

template <bool condition, class Then, class Else> struct Choose { using type = Then; };
template <class Then, class Else> struct Choose<false, Then, Else> { using type = Else; };
template <bool condition, class Then, class Else>
using If = typename Choose<condition, Then, Else>::type;

template <class T> constexpr bool is_float = T(1) / 2 != 0;
template <class T> using BitsOf = If<sizeof(T) == 4, u32, u64>;

// Any value's bytes as unsigned pieces. The last piece is filled up with zeros.
template <class Piece, class T>
using PiecesOf = Array<Piece, (sizeof(T) + sizeof(Piece) - 1) / sizeof(Piece)>;

template <class Piece, class T> BL_DEVICE PiecesOf<Piece, T> to_pieces(const T& value) {
  PiecesOf<Piece, T> pieces{};
  copy_bytes(&pieces, &value, sizeof value);
  return pieces;
}

template <class T, class Pieces> BL_DEVICE T from_pieces(const Pieces& pieces) {
  T value;
  copy_bytes(&value, &pieces, sizeof value);
  return value;
}

BL_DEVICE u32 divide_up(u32 count, u32 divisor) { return (count + divisor - 1) / divisor; }

template <u32 n, u32 power = 1, bool is_enough = (power >= n)>
constexpr u32 power_of_two_from = power_of_two_from<n, 2 * power>;
template <u32 n, u32 power> constexpr u32 power_of_two_from<n, power, true> = power;

}  // namespace bl
