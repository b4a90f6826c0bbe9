// Where a cluster's partial results land: every block has a slot for every poster, twice over.
// Rounds alternate, which is enough: nobody can post round r + 2 before all have read round r.
#pragma once

#include "../platform/onchip.cuh"
#include "block_fold.cuh"
#include "packet.cuh"

namespace bl {

// Up to 8 blocks of 8 warps, each warp posts for itself, which saves folding the block. Beyond
// that the further postings would cost more than the fold, so one warp posts for its block.
template <class Partial> class ClusterSlots {
 protected:
  using Posting = Packet<Partial>;
  static constexpr u32 places = 64;

 public:
  static constexpr u32 max_blocks = 16;
  // In shared memory, and uninitialised: [half][word][poster].
  struct alignas(16) State { u64 slots[2 * Posting::size * places]; };

  BL_DEVICE u32 terms() const { return chip::cluster_blocks() * block_threads(); }

 protected:
  // A cluster barrier comes next. Slots that nobody posts to stay zero, which opens as `none()`.
  BL_DEVICE explicit ClusterSlots(State* state) : slots_(state->slots) {
    sync_block();  // an earlier reduction may still be using the slots
    for (u32 i = thread_rank(); i < sizeof(State) / 8; i += block_threads()) slots_[i] = 0;
    fold_.clear();
  }
  ClusterSlots(const ClusterSlots&) = delete;

  BL_DEVICE u32 posters() const { return chip::cluster_blocks() * (by_warp_ ? block_warps() : 1); }

  // Lane n of a poster calls `post(slot, bits)` for each of its words in block n.
  // Two calls need a block barrier between them.
  template <class Post> BL_DEVICE void tell_every_block(Partial mine, Post post) const {
    Partial partial = mine.over_warp();
    if (!by_warp_) {
      fold_.give(partial);
      sync_block();
      if (speaks_) partial = fold_.total();
    }
    const Posting posting = Posting::of(partial);
    for (u32 w = 0; posts_ && w < Posting::size; ++w) post(posted_ + offset(w), posting.words[w]);
  }

  // Lane n reads posters 2 n and 2 n + 1.
  struct Pair { Posting even, odd; };
  BL_DEVICE Pair read() const {
    Pair pair;
    for (u32 w = 0; w < Posting::size; ++w)
      chip::load_own_pair(read_ + offset(w), pair.even.words[w], pair.odd.words[w]);
    return pair;
  }

  // By whole warps, once every slot is in.
  BL_DEVICE Partial end_round(Pair pair) {
    ++round_;
    return (pair.even.open() + pair.odd.open()).over_warp();
  }

  u32 round_ = 0;

 private:
  BL_DEVICE u32 offset(u32 word) const { return (round_ % 2 * Posting::size + word) * places; }
  BL_DEVICE u32 own_place() const {
    return by_warp_ ? chip::cluster_rank() * block_warps() + warp_rank() : chip::cluster_rank();
  }

  bool by_warp_ = uniform(chip::cluster_blocks() <= 8 && block_warps() <= 8);
  bool speaks_ = by_warp_ || uniform_warp_rank() == 0;
  bool posts_ = pin(speaks_ && lane_rank() < chip::cluster_blocks());
  u64* slots_;
  u64* posted_ =
      pin_pointer(chip::peer_pointer(slots_ + own_place(), lane_rank() % chip::cluster_blocks()));
  const u64* read_ = pin_shared(slots_ + 2 * lane_rank());
  BlockFold<Partial, 2> fold_;
};

}  // namespace bl
