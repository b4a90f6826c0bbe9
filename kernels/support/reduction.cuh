// A sum, minimum or maximum of any number type, on top of any exchange of partial results.
#pragma once

#include "float_sum.cuh"

namespace bl {

using int32 = i32;
using int64 = i64;
using uint32 = u32;
using uint64 = u64;
using float32 = float;
using float64 = double;

// Integer sums wrap. A NaN wins a minimum and a maximum, and -0 is less than +0.
enum Operation { sum, minimum, maximum };

template <bool condition, class Then, class Else> struct Choose { using type = Then; };
template <class Then, class Else> struct Choose<false, Then, Else> { using type = Else; };
template <bool condition, class Then, class Else>
using If = typename Choose<condition, Then, Else>::type;

template <class T> constexpr bool is_float = T(1) / 2 != 0;
template <class T> using BitsOf = If<sizeof(T) == 4, u32, u64>;

template <class T, Operation op>
using PartialOf = If<op != sum, IntegerPartial<BitsOf<T>, Larger>,
                     If<is_float<T>, FloatPartial<T>, IntegerPartial<BitsOf<T>, Plus>>>;

// `Everyone` has a State, `Partial combine(Partial)` and `u32 terms()`, the number of its threads.
template <class T, Operation op, template <class> class Everyone> class Reduction {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "a reduction takes 32- or 64-bit numbers");
  using Bits = BitsOf<T>;
  using Partial = PartialOf<T, op>;

 public:
  using Value = T;
  using State = typename Everyone<Partial>::State;
  static constexpr Operation operation = op;
  static constexpr u32 max_blocks = Everyone<Partial>::max_blocks;
  static constexpr bool needs_whole_warps = true;

  BL_DEVICE explicit Reduction(State* state) : everyone_(state) {}

  // Every thread gives one value, and every thread gets the same result.
  BL_DEVICE T reduce(T value) {
    if constexpr (op != sum) return from_key(everyone_.combine(Partial{to_key(value)}).bits);
    else if constexpr (is_float<T>) return float_sum::of(value, everyone_);
    else return T(everyone_.combine(Partial{Bits(value)}).bits);
  }

 private:
  static constexpr Bits sign = Bits(1) << (8 * sizeof(T) - 1);
  static constexpr Bits flip = op == minimum ? ~Bits(0) : 0;
  static constexpr Bits infinity = sizeof(T) == 4 ? Bits(0x7f800000) : Bits(0x7ffull << 52);

  // Keys are unsigned, and the larger key belongs to the value that wins.
  BL_DEVICE static Bits to_key(T value) {
    const Bits bits = bit_cast<Bits>(value);
    if constexpr (is_float<T>)
      return (bits & ~sign) > infinity ? ~Bits(0) : (bits & sign ? ~bits : bits | sign) ^ flip;
    else return bits ^ (T(-1) < T(1) ? sign : 0) ^ flip;
  }

  BL_DEVICE static T from_key(Bits key) {
    key ^= flip;
    if constexpr (is_float<T>) return bit_cast<T>(key & sign ? key ^ sign : ~key);
    else return T(key ^ (T(-1) < T(1) ? sign : 0));
  }

  Everyone<Partial> everyone_;
};

}  // namespace bl
