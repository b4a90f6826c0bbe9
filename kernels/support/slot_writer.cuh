// Posting a block's packet to its slots in global memory, by one warp with one instruction.
#pragma once

#include "../platform/pin.cuh"
#include "packet.cuh"

namespace bl {

// The word whose index differs from this one's in these bits.
BL_DEVICE u64* flipped(u64* word, u32 index_bits) {
  return reinterpret_cast<u64*>(reinterpret_cast<u64>(word) ^ index_bits * sizeof(u64));
}

// It adds the difference from a slot's old word, because an add gets past polls far sooner than a
// store. A group of lanes sees to each slot, a lane for each word. Its spare lanes add 0 to the
// slots next door, which is quicker than a branch round them.
// Rounds alternate between a slot and its twin, `half_words` away.
template <class Posting, u32 half_words> class SlotWriter {
 public:
  // By whole warps. `slot` is the group's for this round, and `word` the lane's place in its group.
  BL_DEVICE void aim(u64* slot, u32 word, u32 round, bool will_post) {
    target_ = pin_pointer(flipped(slot, word));
    for (u32 w = 0; w < Posting::size; ++w) takes_word_[w] = pin(word == w ? ~0u : 0);
    if (!will_post || word >= Posting::size) return;
    to_add_ = tag_of(round) - load<Scope::device>(target_);
    last_ = load<Scope::device>(flipped(target_, half_words));
  }

  BL_DEVICE void post(Posting posting, u32 round) {
    u64 word = 0;
    u32 takes_any = 0;
    for (u32 w = 0; w < Posting::size; ++w) {
      word |= posting.words[w] & (u64(takes_word_[w]) << 32 | takes_word_[w]);
      takes_any |= takes_word_[w];
    }
    add<Scope::device>(target_, word + to_add_);
    // The rest is worked out while the posting is on its way.
    target_ = flipped(target_, half_words);
    to_add_ = (tag_of(round + 1) & takes_any) - last_;
    last_ = word + (tag_of(round) & takes_any);
  }

 private:
  u64* target_;
  u64 to_add_ = 0, last_ = 0;
  u32 takes_word_[Posting::size];
};

}  // namespace bl
