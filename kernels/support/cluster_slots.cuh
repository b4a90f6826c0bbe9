// Where a cluster's partial results land: every block has a slot for every speaker, twice over.
// Rounds alternate, which is enough, since nobody can post round r + 2 before all have read round r.
#pragma once

#include "../platform/onchip.cuh"
#include "block_fold.cuh"
#include "packet.cuh"

namespace bl {

// Who posts: each warp for itself, or one warp for its block.
enum Speakers { each_warp, each_block };

template <class Partial, Speakers speakers> class ClusterSlots {
 public:
  using Posting = Packet<Partial>;
  static constexpr u32 max_blocks = 16, words = sizeof(Posting) / sizeof(u64);
  struct State {};  // all is in shared memory

  BL_DEVICE u32 terms() const { return chip::cluster_blocks() * block_threads(); }

 protected:
  // A cluster barrier comes next. Slots that nobody posts to stay zero, which opens as `none()`.
  BL_DEVICE ClusterSlots() {
    sync_block();  // an earlier reduction may still be using the slots
    for (u32 i = thread_rank(); i < 2 * words * most_slots; i += block_threads()) slots_[i] = 0;
    if (speakers == each_block) fold_.clear();
  }

  // Calls `post(slot, word)` in the threads that speak, of which lane n has block n to tell.
  template <class Post> BL_DEVICE void speak(Partial mine, Post post) const {
    if (speakers == each_block) {
      fold_.give(mine);
      sync_block();
      if (!speaks_) return;
    }
    const Posting posting = Posting::of(speakers == each_block ? fold_.total() : mine.over_warp());
    sync_warp();  // each posting vouches that the whole warp has read the slots that come free
    for (u32 w = 0; w < words; ++w)
      if (has_peer_) post(posted_ + offset(w), posting.words[w]);
  }

  // By whole warps, once every slot is in.
  BL_DEVICE Partial total() const {
    Partial read = open(0);
    if (speakers == each_warp) {
      read = read + open(32);
#pragma unroll 1
      for (u32 first = 64; first < postings_; first += 32) read = read + open(first);
    }
    return read.over_warp();
  }

  static constexpr u32 most_slots = speakers == each_block ? 32 : max_blocks * 32;
  struct Slots { u64 at[2 * words * most_slots]; };

  BL_DEVICE u32 offset(u32 word) const { return (round_ % 2 * words + word) * most_slots; }
  BL_DEVICE Partial open(u32 first) const {
    Posting posting;
    for (u32 w = 0; w < words; ++w) posting.words[w] = read_[offset(w) + first];
    return posting.open();
  }

  u64* slots_ = block_shared<Slots>().at;
  u32 of_block_ = speakers == each_block ? 1 : block_warps();
  u32 postings_ = shuffle(chip::cluster_blocks() * of_block_, 0);
  u64* posted_ = pin_shared(slots_ + chip::cluster_rank() * of_block_ + warp_rank() % of_block_);
  const u64* read_ = pin_shared(slots_ + lane_rank());
  u32 peer_ = pin(lane_rank() % chip::cluster_blocks());
  bool speaks_ = uniform_warp_rank() == 0, has_peer_ = pin(lane_rank() < chip::cluster_blocks());
  BlockFold<Partial, 2> fold_;
  u32 round_ = 0;
};

}  // namespace bl
