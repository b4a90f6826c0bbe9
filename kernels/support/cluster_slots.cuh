// Where a cluster's partial results land: every block has a slot for every block, twice over.
// Rounds alternate, which is enough, since nobody can post round r + 2 before all have read round r.
#pragma once

#include "../platform/onchip.cuh"
#include "block_fold.cuh"
#include "packet.cuh"

namespace bl {

template <class Partial> class ClusterSlots {
 protected:
  using Posting = Packet<Partial>;
  static constexpr u32 words = sizeof(Posting) / sizeof(u64), lanes = 32;

 public:
  static constexpr u32 max_blocks = 16;
  struct State { u64 slots[2 * words * lanes]; };  // in shared memory, and uninitialised

  BL_DEVICE u32 terms() const { return chip::cluster_blocks() * block_threads(); }

 protected:
  // A cluster barrier comes next. Slots that nobody posts to stay zero, which opens as `none()`.
  BL_DEVICE explicit ClusterSlots(State* state) : slots_(state->slots) {
    sync_block();  // an earlier reduction may still be using the slots
    for (u32 i = thread_rank(); i < 2 * words * lanes; i += block_threads()) slots_[i] = 0;
    fold_.clear();
  }
  ClusterSlots(const ClusterSlots&) = delete;

  // Folds the block. Lane n of its first warp then calls `post(slot, bits, n)` for each word.
  template <class Post> BL_DEVICE void tell_every_block(Partial mine, Post post) const {
    fold_.give(mine);
    sync_block();
    if (!speaks_) return;
    const Posting posting = Posting::of(fold_.total());
    sync_warp();  // each posting vouches that the whole warp has read the block's fold
    for (u32 w = 0; w < words; ++w)
      if (has_peer_) post(posted_ + offset(w), posting.words[w], peer_);
  }

  // By whole warps, once every slot is in.
  BL_DEVICE Partial end_round() {
    Posting posting;
    for (u32 w = 0; w < words; ++w) posting.words[w] = read_[offset(w)];
    ++round_;
    return posting.open().over_warp();
  }

  u32 round_ = 0;

 private:
  BL_DEVICE u32 offset(u32 word) const { return (round_ % 2 * words + word) * lanes; }

  u64* slots_;
  u64* posted_ = pin_shared(slots_ + chip::cluster_rank());
  const u64* read_ = pin_shared(slots_ + lane_rank());
  u32 peer_ = pin(lane_rank() % chip::cluster_blocks());
  bool speaks_ = uniform_warp_rank() == 0, has_peer_ = pin(lane_rank() < chip::cluster_blocks());
  BlockFold<Partial, 2> fold_;
};

}  // namespace bl
