// Sixteen bytes that are their own signal, sent in twenty where tagged.cuh would take thirty-two.
// Each of their two words lends one byte to the round, and a third word carries the two that made
// way. All three are checked, since each may arrive at another time.
//
// One byte of the round is enough, because a block reads a word in every round that writes it, and
// so can find it only two rounds old.
#pragma once

#include "../platform/arithmetic.cuh"
#include "values.cuh"

namespace bl {

struct Packed {
  using Value = Array<u32, 4>;
  u64 words[2];
  u32 displaced;

  BL_DEVICE static Packed of(const Value& value, u32 round) {
    const u32 displaced = pick_bytes<0x0400>(value[1], value[3]);
    return {{u64(pick_bytes<0x3214>(value[1], round)) << 32 | value[0],
             u64(pick_bytes<0x3214>(value[3], round)) << 32 | value[2]},
            pick_bytes<0x3214>(displaced, round)};
  }

  BL_DEVICE Value value() const {
    return {{u32(words[0]), pick_bytes<0x3215>(high(0), displaced),
             u32(words[1]), pick_bytes<0x3216>(high(1), displaced)}};
  }

  // Returns 0 if every word is from this round.
  BL_DEVICE u32 mismatch(u32 round) const {
    return ((high(0) ^ round) | (high(1) ^ round) | (displaced ^ round)) & 0xff;
  }

 private:
  BL_DEVICE u32 high(u32 w) const { return u32(words[w] >> 32); }
};

// Their place in global memory. Half of each aligned KiB holds the pairs of words that one warp
// loads, and one line of the other half holds their third words.
class PackedSlot {
 public:
  BL_DEVICE static u32 offset(u32 index) {
    return index / 32 * 2 * half_bytes + index % 32 * sizeof(PackedSlot);
  }

  BL_DEVICE Packed read() const {
    Packed seen;
    load_words<Scope::device>(words_, seen.words);
    seen.displaced = load<Scope::device>(third_word());
    return seen;
  }

  BL_DEVICE void write(const Packed& sent) {
    store_words<Scope::device>(words_, sent.words);
    store<Scope::device>(third_word(), sent.displaced);
  }

 private:
  static constexpr u32 half_bytes = 512;

  BL_DEVICE u32* third_word() const {
    const u64 address = reinterpret_cast<u64>(this);
    const u64 in_half = u32(address) / 4 % half_bytes;
    return reinterpret_cast<u32*>(((address & ~u64(half_bytes - 1)) | in_half) + half_bytes);
  }

  alignas(16) u64 words_[2];
};

}  // namespace bl
