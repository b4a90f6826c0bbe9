// Where a cluster's partial results land: every block has a slot for every sender, twice over.
// Rounds alternate, which is enough: nobody can send round r + 2 before all have read round r.
#pragma once

#include "../platform/onchip.cuh"
#include "all_threads_present.cuh"
#include "block_fold.cuh"
#include "tagged.cuh"

namespace bl {

struct WholeCluster {
  BL_DEVICE static u32 rank() { return chip::cluster_rank(); }
  BL_DEVICE static u32 size() { return chip::cluster_blocks(); }
};

// Up to 8 blocks of 8 warps, each warp sends for itself, which saves folding the block. Beyond
// that the further stores would cost more than the fold, so one warp sends for its block.
template <class Partial, class Combine, u32 count> class ClusterSlots {
 protected:
  using Slot = Tagged<Partial>;
  using Partials = Array<Partial, count>;
  static constexpr u32 max_senders = 64, words = count * Slot::size;

 public:
  static constexpr u32 max_blocks = 16;
  // In shared memory, and uninitialised: [round % 2][word][sender].
  struct alignas(16) State { u64 slots[2 * words * max_senders]; };

  BL_DEVICE void prepare() {}

 protected:
  // A cluster barrier comes next. Slots that nobody sends to keep the padding, from round 0.
  BL_DEVICE explicit ClusterSlots(State* state) : slots_(state->slots) {
    sync_block();  // an earlier reduction may still be using the slots
    fold_.set_up();
    const Slot empty = Slot::of(padding_value<Partial, Combine>(), 0);
    for (u32 i = thread_rank(); i < 2 * count * max_senders; i += block_threads()) {
      for (u32 w = 0; w < Slot::size; ++w)
        slots_[(i / max_senders * Slot::size + w) * max_senders + i % max_senders] = empty.words[w];
    }
  }
  ClusterSlots(const ClusterSlots&) = delete;

  BL_DEVICE u32 senders() const { return chip::cluster_blocks() * (by_warp_ ? block_warps() : 1); }

  // Lane n of a sender calls `write(slot, word)` for each of its words in block n.
  // Two calls need a block barrier between them.
  template <class Write> BL_DEVICE void send_to_every_block(Partials mine, Write write) const {
    if (by_warp_) {
      for (Partial& partial : mine.at) partial = fold_lanes<Combine>(partial, warp_size());
    } else {
      fold_.put(mine);
      sync_block();
      if (is_sender_)
        for (u32 i = 0; i < count; ++i) mine[i] = fold_.total(i);
    }
    if (!writes_) return;
    for (u32 i = 0; i < count; ++i) {
      const Slot sent = Slot::of(mine[i], round_);
      for (u32 w = 0; w < Slot::size; ++w) write(sent_to_ + offset(i, w), sent.words[w]);
    }
  }

  // Lane n reads senders 2 n and 2 n + 1.
  struct Pairs { Slot even[count], odd[count]; };
  BL_DEVICE Pairs read() const {
    Pairs pairs;
    for (u32 i = 0; i < count; ++i) {
      for (u32 w = 0; w < Slot::size; ++w)
        chip::load_own_pair(read_ + offset(i, w), pairs.even[i].words[w], pairs.odd[i].words[w]);
    }
    return pairs;
  }

  // By whole warps, once every slot is in.
  BL_DEVICE Partials end_round(const Pairs& pairs) {
    ++round_;
    Partials totals;
    for (u32 i = 0; i < count; ++i) {
      Partial pair = pairs.even[i].value();
      if (is_built_in<Combine> || 2 * lane_rank() + 1 < senders())
        pair = Combine{}(pair, pairs.odd[i].value());
      totals[i] = fold_lanes<Combine>(pair, divide_up(senders(), 2));
    }
    return totals;
  }

  u32 round_ = 1;

 private:
  BL_DEVICE u32 offset(u32 element, u32 word) const {
    return (round_ % 2 * words + element * Slot::size + word) * max_senders;
  }
  BL_DEVICE u32 own_slot() const {
    return by_warp_ ? chip::cluster_rank() * block_warps() + warp_rank() : chip::cluster_rank();
  }

  bool by_warp_ = uniform(chip::cluster_blocks() <= 8 && block_warps() <= 8);
  bool is_sender_ = by_warp_ || uniform_warp_rank() == 0;
  bool writes_ = pin(is_sender_ && lane_rank() < chip::cluster_blocks());
  u64* slots_;
  u64* sent_to_ =
      pin_pointer(chip::peer_pointer(slots_ + own_slot(), lane_rank() % chip::cluster_blocks()));
  const u64* read_ = pin_shared(slots_ + 2 * lane_rank());
  BlockFold<Partial, Combine, count> fold_;
};

}  // namespace bl
