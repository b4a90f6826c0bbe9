// A grid-wide integer sum that rides in the arrival counter, so it needs no fence.
// Each 32-bit piece of the sum has a word, with the arrivals in its low bits. A 32-bit sum wraps
// off the top of its word, and the two pieces of a 64-bit sum have room for their carries.
// A word is never reset: a block subtracts what it saw there two rounds ago.
#pragma once

#include "attendance.cuh"
#include "block_fold.cuh"
#include "poll_route.cuh"
#include "rounds.cuh"
#include "slot_board.cuh"
#include "tagged.cuh"

namespace bl {

// A word serves its arrivals and polls one at a time, so a grid of more than `blocks_per_counter`
// is split into shards, and then into copies. A block adds to every copy of its own shard, and
// polls one copy of every shard.
template <class Bits, class Threads, class Blocks, u32 blocks_per_counter = 176> class CountedSum {
  static constexpr u32 pieces = sizeof(Bits) / 4, count_bits = pieces == 1 ? 32 : 16;
  static constexpr u32 max_shards = 4, max_copies = 2, max_words = max_shards * pieces;
  // Each counter has a page, because one page reaches only a few of the L2's slices.
  using Board = SlotBoard<max_shards * max_copies * half_page_bytes>;

 public:
  static constexpr u32 max_blocks = 8192;
  struct State {
    PollRouteState route;
    Board board;
    RoundsState<max_blocks> rounds;
    u64 last_seen[max_blocks][2][max_words];  // [block][round % 2][word]
  };

  BL_DEVICE CountedSum(State* state, Threads threads, Blocks blocks)
      : state_(state),
        threads_(threads),
        blocks_(blocks),
        rounds_(&state->rounds, threads, blocks),
        route_(&state->route, threads),
        fold_(threads) {}

  BL_DEVICE void prepare() {
    if (rounds_.is_prepared()) return;
    rounds_.prepare();
    route_.prepare();
  }

  BL_DEVICE Array<Bits, 1> combine(const Array<Bits, 1>& mine) {
    const bool is_first = !rounds_.has_started();
    if (is_first) plan_adds();
    const u32 round = rounds_.advance();
    u64* word = in_buffer_of(round, own_word_);
    fold_.give(mine);
    threads_.sync();
    if (is_first_warp_) {
      const u64 share = u64(u32(fold_.total() >> piece_shift())) << count_bits | 1;
      if (adds_) add<Scope::device>(word, share);
    }
    sync_and_require_all(threads_);
    const u32 sent_at = cycles();
    if (is_first) plan_polls();
    if (is_first_warp_) await_shards(round, sent_at);
    threads_.sync();
    return {{totals_.total(max_words)}};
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
      return blocks <= max_blocks_without_pause ? 0 : 8 + 2 * doublings();
    }
  };

  BL_DEVICE Layout layout() const { return {unhoisted(blocks_.rank()), unhoisted(blocks_.size())}; }

  // Neighbouring lanes see to the pieces of one counter.
  BL_DEVICE static u32 piece_shift() { return lane_rank() % pieces * 32; }
  BL_DEVICE static u32 lane_group() { return lane_rank() / pieces; }

  BL_DEVICE unsigned char* counter(u32 shard, u32 copy) const {
    const u32 page = copy * max_shards + shard, piece = lane_rank() % pieces;
    return state_->board.at(page * (half_page_bytes + 2 * l2_line_bytes) + piece * sizeof(u64));
  }

  BL_DEVICE static u64* in_buffer_of(u32 round, unsigned char* word) {
    return reinterpret_cast<u64*>(word + distance_to_buffer_of(round));
  }

  BL_DEVICE u64& last_seen(u32 round) const {
    return state_->last_seen[blocks_.rank()][round % 2][lane_rank() % max_words];
  }

  // Each pair of lane groups adds to both partitions of one copy.
  BL_DEVICE void plan_adds() {
    prepare();
    const Layout layout = this->layout();
    const u32 copy = lane_group() / l2_partitions, shard = layout.rank & (layout.shards() - 1);
    adds_ = copy < layout.copies();
    own_word_ = in_partition(counter(shard, copy % max_copies), lane_group() % l2_partitions);
    rounds_.start([&] {
      for (u32 round = 0; is_first_warp_ && round < 2; ++round) {
        if (adds_) store<Scope::device>(in_buffer_of(round, own_word_), 0);
        if (layout.is_watching()) last_seen(round) = 0;
      }
    });
  }

  BL_DEVICE void plan_polls() {
    const Layout layout = this->layout();
    const u32 shard = lane_group() & (layout.shards() - 1);
    const u32 copy = (layout.rank >> layout.shard_bits()) & (layout.copies() - 1);
    unsigned char* word = counter(shard, copy);
    members_ = layout.is_watching() ? layout.members(shard) : 0;
    route_.settle();
    watched_ = in_partition(word, route_.near_partition_of(word));
    pause_ = uniform(route_.pause_cycles(layout.pause()));
  }

  BL_DEVICE void await_shards(u32 round, u32 sent_at) const {
    const bool is_watching = members_ != 0;
    const u64 before = is_watching ? last_seen(round) : 0;
    const u32 counted = is_watching ? ~0u >> (32 - count_bits) : 0;
    rounds_.save();
    pause_since(sent_at, pause_);
    const u64 goal = before + members_;
    u64 seen;
    for (Poll poll;; poll.failed(goal, seen)) {
      seen = load<Scope::device>(in_buffer_of(round, watched_));
      count_poll(poll);
      if (warp_all((u32(seen ^ goal) & counted) == 0, warp_size())) break;
    }
    totals_.give_by_lane(is_watching ? Bits((seen - goal) >> count_bits) << piece_shift() : 0);
    if (is_watching) last_seen(round) = seen;
  }

  State* state_;
  Threads threads_;
  Blocks blocks_;
  Rounds<max_blocks, Threads, Blocks> rounds_;
  PollRoute<Threads> route_;
  BlockFold<Bits, Plus, 1, Threads> fold_;
  WarpTotals<Bits, Plus, Threads> totals_;
  bool is_first_warp_ = in_first_warp(threads_);
  // The first round works these out while it waits for its loads.
  unsigned char *own_word_ = nullptr, *watched_ = nullptr;
  u32 adds_ = 0, members_ = 0, pause_ = 0;
};

}  // namespace bl
