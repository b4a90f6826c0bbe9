// How partial results travel between blocks.
#pragma once

#include "partials.cuh"

namespace bl {

// A partial result as 64-bit words whose two lowest bits are left clear for the tag.
// Zeroed words open as `none()`, which for floats is -0: so the sign travels flipped.
template <class Partial> struct Packet;

// Postings alternate between two slots, so a slot's tag moves on every second round. A reader that
// sees each posting can never find it more than one behind, which is why two bits are enough.
BL_DEVICE u32 tag_of(u32 round) { return (round / 2 + 1) % 4; }

// Zero if every word bears the tag.
template <class Partial> BL_DEVICE u32 mismatch_of(const Packet<Partial>& packet, u32 tag) {
  u32 mismatch = 0;
  for (const u64 word : packet.words) mismatch |= (u32(word) ^ tag) % 4;
  return mismatch;
}

constexpr u64 sign_of_double = 1ull << 63;

template <class Combine> struct Packet<IntegerPartial<u32, Combine>> {
  using Partial = IntegerPartial<u32, Combine>;
  static constexpr u32 size = 1;
  u64 words[size];
  BL_DEVICE static Packet of(Partial p) { return {{u64(p.bits) << 32}}; }
  BL_DEVICE Partial open() const { return {u32(words[0] >> 32)}; }
};

template <class Combine> struct Packet<IntegerPartial<u64, Combine>> {
  using Partial = IntegerPartial<u64, Combine>;
  static constexpr u32 size = 2;
  u64 words[size];
  BL_DEVICE static Packet of(Partial p) { return {{p.bits << 32, p.bits >> 32 << 32}}; }
  BL_DEVICE Partial open() const { return {words[0] >> 32 | words[1] >> 32 << 32}; }
};

template <> struct Packet<FloatPartial<float>> {
  static constexpr int dropped = 53 - FloatPartial<float>::digits;
  static constexpr u32 size = 1;
  u64 words[size];
  BL_DEVICE static Packet of(FloatPartial<float> p) {
    return {{(bit_cast<u64>(p.sum) ^ sign_of_double) >> dropped << dropped | p.top << 2}};
  }
  BL_DEVICE FloatPartial<float> open() const {
    const u64 bits = words[0] >> dropped << dropped;
    return {bit_cast<double>(bits ^ sign_of_double), u32(words[0]) >> 2 & 2047};
  }
};

template <> struct Packet<FloatPartial<double>> {
  static constexpr u32 size = 2;
  u64 words[size];
  BL_DEVICE static Packet of(FloatPartial<double> p) {
    const u64 bits = bit_cast<u64>(p.sum) ^ sign_of_double;
    return {{bits << 32 | p.top << 2, bits >> 32 << 32}};
  }
  BL_DEVICE FloatPartial<double> open() const {
    const u64 bits = words[0] >> 32 | words[1] >> 32 << 32;
    return {bit_cast<double>(bits ^ sign_of_double), u32(words[0]) >> 2};
  }
};

}  // namespace bl
