// How each built-in operation on each number type comes down to a sum or an unsigned maximum.
#pragma once

#include "../platform/arithmetic.cuh"
#include "values.cuh"

namespace bl {

// Integer sums wrap. A NaN wins a minimum and a maximum, and -0 is less than +0.
// `argmin` and `argmax` take an Indexed value, and among equals the lowest index wins.
// `exact_sum` survives cancellation and overflow, at the price of further rounds where they occur.
enum Operation { sum, minimum, maximum, argmin, argmax, exact_sum };

// An encoding has the user's Value, the Partial that travels, and the operator that combines two.
template <class T> struct SumEncoding {
  using Value = T;
  using Partial = If<is_float<T>, T, BitsOf<T>>;
  using Combine = Plus;

  BL_DEVICE static Partial encode(T value) { return Partial(value); }
  BL_DEVICE static T decode(Partial total) { return T(total); }
};

// The larger key belongs to the value that wins.
template <class T, bool least_wins> struct KeyEncoding {
  using Value = T;
  using Partial = BitsOf<T>;
  using Combine = Larger;

  BL_DEVICE static Partial encode(T value) {
    const Partial bits = bit_cast<Partial>(value);
    if constexpr (is_float<T>) {
      const Partial ascending = bits & sign ? ~bits : bits | sign;
      const bool is_nan = (bits & ~sign) > infinity;
      return is_nan ? ~Partial(0) : ascending ^ reversal;
    } else {
      return bits ^ offset ^ reversal;
    }
  }

  BL_DEVICE static T decode(Partial key) {
    const Partial ascending = key ^ reversal;
    if constexpr (is_float<T>) return bit_cast<T>(ascending & sign ? ascending ^ sign : ~ascending);
    else return T(ascending ^ offset);
  }

 private:
  static constexpr Partial sign = Partial(1) << (8 * sizeof(T) - 1);
  static constexpr Partial offset = T(-1) < T(1) ? sign : 0;
  static constexpr Partial reversal = least_wins ? ~Partial(0) : 0;
  static constexpr Partial infinity = Partial(sizeof(T) == 4 ? 0x7f800000 : 0x7ffull << 52);
};

// A 32-bit key and its index make one 64-bit key.
template <class T, bool least_wins, u32 bytes = sizeof(T)> struct IndexedEncoding {
  using Key = KeyEncoding<T, least_wins>;
  using Value = Indexed<T>;
  using Partial = u64;
  using Combine = Larger;

  BL_DEVICE static u64 encode(Value given) {
    return u64(Key::encode(given.value)) << 32 | ~given.index;
  }
  BL_DEVICE static Value decode(u64 key) { return {Key::decode(u32(key >> 32)), ~u32(key)}; }
};

template <class T, bool least_wins> struct IndexedEncoding<T, least_wins, 8> {
  using Key = KeyEncoding<T, least_wins>;
  using Value = Indexed<T>;
  struct Partial { u64 key, index; };
  struct Combine {
    BL_DEVICE Partial operator()(Partial a, Partial b) const {
      return b.key > a.key || (b.key == a.key && b.index < a.index) ? b : a;
    }
  };

  BL_DEVICE static Partial encode(Value given) { return {Key::encode(given.value), given.index}; }
  BL_DEVICE static Value decode(Partial best) { return {Key::decode(best.key), u32(best.index)}; }
};

template <class T, Operation op> struct Encoding : SumEncoding<T> {};
template <class T> struct Encoding<T, minimum> : KeyEncoding<T, true> {};
template <class T> struct Encoding<T, maximum> : KeyEncoding<T, false> {};
template <class T> struct Encoding<T, argmin> : IndexedEncoding<T, true> {};
template <class T> struct Encoding<T, argmax> : IndexedEncoding<T, false> {};

}  // namespace bl
