// Large cards split their L2 in two, and an SM reaches one side much sooner than the other.
// Keeping a copy of a word on each side lets every SM poll nearby. All of this affects speed alone:
// on a card with one side, or another address hash, both copies are simply as good as each other.
#pragma once

#include "../platform/platform.cuh"

namespace bl {

// On Hopper, the two halves of an aligned 8 KiB lie on opposite sides.
constexpr u32 side_bytes = 4096;

// So few blocks may all lie on one side, where a pause before the first poll would only cost time.
constexpr u32 few_blocks = 64;

// `bytes` of memory, twice over.
template <u32 bytes> struct Mirrored {
  static constexpr u32 pair_bytes = 2 * side_bytes;
  // One spare pair, so that the state itself needs no unusual alignment.
  u64 storage[((bytes + side_bytes - 1) / side_bytes + 1) * pair_bytes / sizeof(u64)];

  // The copy on side 0.
  template <class Word> BL_DEVICE Word* at(u32 offset) {
    const u32 to_first_pair = -u32(reinterpret_cast<u64>(storage)) % pair_bytes;
    offset = to_first_pair + offset / side_bytes * pair_bytes + offset % side_bytes;
    return reinterpret_cast<Word*>(reinterpret_cast<unsigned char*>(storage) + offset);
  }
};

template <class Word> BL_DEVICE Word* on_side(Word* word, u32 side) {
  return word + side * (side_bytes / sizeof(Word));
}

// Learns which side is near by timing atomics. A load would not tell: either side may cache it.
class SideFinder {
 public:
  static constexpr u32 enough_probes = 6;

  template <class Word> BL_DEVICE void probe(Word* word, u32 side) {
    const u32 start = cycles();
    // The test makes the clock wait for the answer.
    if (fetch_add<Scope::device>(on_side(word, side), 0) == ~Word(0)) return;
    const u32 taken = least(cycles() - start, unknown);
    if (side == 0) best_0_ = least(best_0_, taken);
    else best_1_ = least(best_1_, taken);
  }

  BL_DEVICE u32 near_side() const { return best_1_ < best_0_; }

  // A round trip to the far side on a quiet card, or 0 until both sides have been timed.
  BL_DEVICE u32 far_cycles() const { return most(best_0_, best_1_) % unknown; }

 private:
  static constexpr u32 unknown = 2048;  // slower than any L2, so such a probe met traffic
  u32 best_0_ = unknown, best_1_ = unknown;
};

}  // namespace bl
