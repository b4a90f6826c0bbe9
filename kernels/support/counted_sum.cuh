// A grid-wide integer sum that rides in the arrival counter, so it needs no fence.
// Each 32-bit piece of the sum has a word, with the arrivals in its low bits. A 32-bit sum wraps
// off the top of its word, and the two pieces of a 64-bit sum have room for their carries.
// A word is never reset: a block subtracts what it saw there two rounds ago.
#pragma once

#include "all_threads_present.cuh"
#include "block_fold.cuh"
#include "collective.cuh"
#include "mirrored_slots.cuh"
#include "tagged.cuh"

namespace bl {

// A word serves its arrivals and polls one at a time, so a grid of more than `blocks_per_counter`
// is split into shards, and then into copies. A block adds to every copy of its own shard, and
// polls one copy of every shard.
template <class Bits, class Threads, class Blocks,
          u32 blocks_per_counter = has_l2_partitions ? 176 : 8192>
class CountedSum : public Collective<8192, Threads, Blocks> {
  using Base = Collective<8192, Threads, Blocks>;
  using Base::blocks_, Base::rounds_, Base::route_, Base::threads_;

  static constexpr u32 pieces = sizeof(Bits) / 4, count_bits = pieces == 1 ? 32 : 16;
  static constexpr u32 max_shards = 4, max_copies = 2, max_words = max_shards * pieces;
  // Each counter has a page, because one page reaches only a few of the L2's slices.
  using Slots = MirroredSlots<max_shards * max_copies * half_page_bytes>;
  struct alignas(16) Totals { Array<Bits, max_words> of_word; };
  static constexpr u32 unplanned = ~0u;  // in place of the first round's pause

 public:
  static constexpr u32 max_blocks = 8192;
  struct State {
    PollRouteState route;
    Slots slots;
    RoundsState<max_blocks> rounds;
    u64 last_seen[max_blocks][2][max_words];  // [block][round % 2][word]
  };

  BL_DEVICE CountedSum(State* state, Threads threads, Blocks blocks)
      : Base(state, threads, blocks), state_(state), fold_(threads) {}

  BL_DEVICE Array<Bits, 1> combine(const Array<Bits, 1>& mine) {
    if (!rounds_.has_started()) start();
    const u32 round = rounds_.advance();
    fold_.put(mine);
    const u32 present = sync_and_count(threads_);
    if (is_first_warp_) {
      const u64 share = u64(u32(fold_.total() >> piece_shift())) << count_bits | 1;
      if (adds_) add<Scope::device>(own_word_, share);
      require_all_present(threads_, present);
      await_shards(round);
    } else {
      require_all_present(threads_, present);
    }
    threads_.sync();
    const Totals totals = *totals_;
    return {{fold_array<Plus>(totals.of_word)}};
  }

 private:
  // Two shards, then two copies of each, then four shards. There are as few counters as will do,
  // because beside heavy traffic each is one more queue that a round must wait for.
  struct Layout {
    u32 rank, blocks;

    BL_DEVICE u32 doublings() const {
      if (blocks <= blocks_per_counter) return 0;
      if (blocks <= blocks_per_counter * 9 / 4) return 1;
      return blocks <= blocks_per_counter * 3 ? 2 : 3;
    }
    BL_DEVICE u32 shard_bits() const { return (doublings() + 1) / 2; }
    BL_DEVICE u32 shards() const { return 1 << shard_bits(); }
    BL_DEVICE u32 copies() const { return 1 << doublings() / 2; }
    BL_DEVICE u32 members(u32 shard) const { return ((blocks - shard - 1) >> shard_bits()) + 1; }
    BL_DEVICE bool is_watching() const { return lane_group() < shards(); }

    // In sixteenths of a round trip.
    BL_DEVICE u32 pause() const {
      return blocks <= max_blocks_without_pause ? 0 : 3 + 3 * doublings();
    }
  };

  BL_DEVICE Layout layout() const { return {unhoisted(blocks_.rank()), unhoisted(blocks_.size())}; }

  // Neighbouring lanes see to the pieces of one counter.
  BL_DEVICE static u32 piece_shift() { return lane_rank() % pieces * 32; }
  BL_DEVICE static u32 lane_group() { return unhoisted(lane_rank()) / pieces; }

  BL_DEVICE u64* counter(u32 shard, u32 copy, u32 round) const {
    const u32 page = copy * max_shards + shard;
    unsigned char* first = state_->slots.at(page * (half_page_bytes + 2 * l2_line_bytes), round);
    return reinterpret_cast<u64*>(first) + lane_rank() % pieces;
  }

  BL_DEVICE u64& last_seen(u32 round) const {
    return state_->last_seen[blocks_.rank()][round % 2][unhoisted(lane_rank()) % max_words];
  }

  // Each pair of lane groups adds to both partitions of one copy.
  BL_DEVICE void start() {
    this->prepare();
    fold_.set_up();
    totals_ = pin_shared(totals_);
    const Layout layout = this->layout();
    const u32 copy = lane_group() / l2_partitions, shard = layout.rank & (layout.shards() - 1);
    is_first_warp_ = in_first_warp(threads_);
    adds_ = copy < layout.copies();
    own_word_ = in_partition(counter(shard, copy % max_copies, 0), lane_group() % l2_partitions);
    rounds_.start([&] {
      for (u32 round = 0; is_first_warp_ && round < 2; ++round) {
        if (adds_) store<Scope::device>(own_word_, 0);
        if (layout.is_watching()) last_seen(round) = 0;
        flip_buffer(own_word_);
      }
    });
    if (rounds_.current() % 2 == 0) flip_buffer(own_word_);
    route_.share();
  }

  // In the first round, working out what to watch takes the place of the pause.
  BL_DEVICE void pause() {
    if (pause_ != unplanned) return spin_for(pause_);
    const Layout layout = this->layout();
    const u32 shard = lane_group() & (layout.shards() - 1);
    const u32 copy = (layout.rank >> layout.shard_bits()) & (layout.copies() - 1);
    u64* word = counter(shard, copy, rounds_.current());
    pause_ = route_.take(layout.pause());
    watched_ = in_partition(word, route_.near_partition_of(word));
    members_ = layout.is_watching() ? layout.members(shard) : 0;
    if (members_ == 0) return;
    goal_ = last_seen(rounds_.current()) + members_;
    next_goal_ = last_seen(rounds_.current() + 1) + members_;
  }

  BL_DEVICE void await_shards(u32 round) {
    if (pause_ != 0) pause();
    const u32 counted = members_ != 0 ? ~0u >> (32 - count_bits) : 0;
    u64 seen = load<Scope::device>(watched_);
    rounds_.save(lane_rank() == 0);
    u64* kept = &last_seen(round);
    for (Poll poll; !warp_all((u32(seen ^ goal_) & counted) == 0, warp_size()); count_poll(poll)) {
      poll.failed(goal_, seen);
      seen = load<Scope::device>(watched_);
    }
    const Bits total = members_ != 0 ? Bits((seen - goal_) >> count_bits) << piece_shift() : 0;
    if (lane_rank() < max_words) totals_->of_word[lane_rank()] = total;
    if (members_ != 0) *kept = seen;
    goal_ = next_goal_;
    next_goal_ = seen + members_;
    flip_buffer(own_word_);
    flip_buffer(watched_);
  }

  State* state_;
  BlockFold<Bits, Plus, 1, Threads> fold_;
  Totals* totals_ = &block_shared<Totals>();
  u64 *own_word_ = nullptr, *watched_ = nullptr;  // both in this round's buffer
  u64 goal_ = 0, next_goal_ = 0;  // what each watched word will hold, but for the round's sum
  u32 is_first_warp_ = 0, adds_ = 0, members_ = 0, pause_ = unplanned;
};

}  // namespace bl
