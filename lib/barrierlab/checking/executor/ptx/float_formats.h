// The floating-point formats, and correct rounding into each. A long double holds any value of
// theirs, and any 64-bit integer, exactly.
#pragma once

#include <cmath>

#include "program.h"

namespace bl {

using Exact = long double;

struct Format {
  int exponent_bits, fraction_bits;
  int padding = 0;  // tf32 sits at the top of 32 bits
  bool has_infinity = true;

  explicit Format(Type type) {
    exponent_bits = 8, fraction_bits = 23;
    if (type.kind == Type::bfloat) fraction_bits = 7;
    else if (type.kind == Type::tf32) fraction_bits = 10, padding = 13;
    else if (type.kind == Type::e4m3) exponent_bits = 4, fraction_bits = 3, has_infinity = false;
    else if (type.kind == Type::e5m2) exponent_bits = 5, fraction_bits = 2;
    else if (type.bits == 16) exponent_bits = 5, fraction_bits = 10;
    else if (type.bits == 64) exponent_bits = 11, fraction_bits = 52;
  }

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  u64 sign() const { return 1ull << (exponent_bits + fraction_bits); }
  u64 infinity() const { return low_bits(exponent_bits) << fraction_bits; }
  u64 largest() const { return has_infinity ? infinity() - 1 : sign() - 2; }
  u64 one() const { return u64(bias()) << fraction_bits; }
  u64 magnitude(u64 bits) const { return bits & (sign() - 1); }
  bool is_nan(u64 bits) const { return magnitude(bits) > largest() + has_infinity; }
  u64 flushed(u64 bits) const { return (bits & infinity()) == 0 ? bits & sign() : bits; }

  // The NaN that NVIDIA's cards make.
  u64 nan() const { return fraction_bits == 52 ? 0xfff8000000000000 : sign() - 1; }

  // A NaN keeps its sign and payload wherever a double is involved.
  u64 quiet(u64 nan) const { return nan | 1ull << (fraction_bits - 1); }
  u64 converted_nan(const Format& from, u64 nan) const {
    const u64 payload = nan << (64 - from.fraction_bits) >> (64 - fraction_bits);
    return quiet((nan & from.sign() ? sign() : 0) | infinity() | payload);
  }

  Exact decode(u64 bits) const {
    if (fraction_bits == 52) return bit_cast<double>(bits);
    if (fraction_bits == 23) return bit_cast<float>(u32(bits));
    bits >>= padding;
    if (is_nan(bits)) return NAN;
    const int exponent = magnitude(bits) >> fraction_bits;
    const u64 significand = (bits & low_bits(fraction_bits)) | u64(exponent != 0) << fraction_bits;
    const double size = magnitude(bits) > largest()
                            ? INFINITY
                            : ldexp(significand, std::max(exponent, 1) - bias() - fraction_bits);
    return bits & sign() ? -size : size;
  }

  u64 encode(Exact value, Rounding rounding, bool stays_finite = false) const {
    if (std::isnan(value)) return nan() << padding;
    const bool negative = std::signbit(value);
    u64 bits = largest() + 1;
    if (value == 0) {
      bits = 0;
    } else if (!std::isinf(value)) {
      const int exponent = std::max(ilogbl(value), 1 - bias());
      const u64 steps = fabsl(integral(ldexpl(value, fraction_bits - exponent), rounding));
      if (exponent <= bias() + 1)
        bits = std::min(bits, (u64(exponent + bias() - 1) << fraction_bits) + steps);
      stays_finite |=
          rounding == Rounding::zero || rounding == (negative ? Rounding::up : Rounding::down);
    }
    if (stays_finite) bits = std::min(bits, largest());
    return (negative ? bits | sign() : bits) << padding;
  }

  static Exact integral(Exact value, Rounding rounding) {
    switch (rounding) {
      case Rounding::zero: return truncl(value);
      case Rounding::down: return floorl(value);
      case Rounding::up: return ceill(value);
      case Rounding::nearest_away: return roundl(value);
      default: return rintl(value);
    }
  }
};

}  // namespace bl
