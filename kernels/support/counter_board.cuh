// Where a grid's arrivals are counted, and when to look. A block's first warp does the work.
//
// Every counter stands on both sides of the L2: a block adds to both and polls the near one.
// A word serves its arrivals and polls one at a time, so a crowded grid is split into shards, and
// then into copies. A block adds to every copy of its own shard, and polls one of every shard.
#pragma once

#include "../platform/pin.cuh"
#include "sides.cuh"

namespace bl {

// Larger grids are split into shards. Fences put that off, by spreading the arrivals out in time.
template <bool fenced> constexpr u32 blocks_a_counter = fenced ? 350 : 176;
constexpr u32 max_shards = 4;

// A counter is `width` words, and neighbouring lanes see to one each.
template <class Word, u32 crowd, bool fenced, u32 width = 1> class CounterBoard {
 public:
  // A page for each counter, because one page reaches only a few of the L2's slices.
  using State = Mirrored<16 * side_bytes>;

  BL_DEVICE explicit CounterBoard(State* state)
      : adds_(pin(seat() < copies())),
        target_(pin_pointer(counter(state, own_shard(), seat() % copies()))),
        watched_(counter(state, watched_shard(), place_in_shard() % copies())) {}

  BL_DEVICE u32 shards() const { return 1 << (doublings_ + 1) / 2; }
  BL_DEVICE u32 own_shard() const { return block_rank() % shards(); }
  BL_DEVICE u32 place_in_shard() const { return block_rank() / shards(); }
  BL_DEVICE u32 watched_shard() const { return seat() % shards(); }
  BL_DEVICE u32 members(u32 shard) const { return (grid_blocks() - shard - 1) / shards() + 1; }
  BL_DEVICE const Word* target() const { return target_; }

  // A counter has room for two sets of words; `slot` says which.
  BL_DEVICE void count_in(Word share, u32 slot = 0) const {
    if (!adds_) return;
    add<Scope::device>(on_side(target_, 0) + slot * width, share);
    add<Scope::device>(on_side(target_, 1) + slot * width, share);
  }

  // Call after counting in, while no poll could succeed yet. A launch's first rounds spend that
  // time on finding each shard's near side, at no cost in set-up. Later ones mend a wrong guess.
  // Counts wrap, so the first load from a new side must not be dozens of rounds out of date.
  BL_DEVICE void learn() {
    const u32 round = rounds_++;
    if (round % 2048 >= SideFinder::enough_probes * shards()) return;
    if (round / 2 % shards() != watched_shard()) return;
    watched_ -= on_side(watched_, sides_.near_side()) - watched_;
    const u32 quiet_line = 1 + (block_rank() + round / 2) % (side_bytes / line_bytes / 2 - 1);
    const u32 own_word = lane_rank() % line_words / width * width;
    sides_.probe(watched_ + quiet_line * line_words + own_word, round % 2);
    watched_ = on_side(watched_, sides_.near_side());
  }

  // A poll that leaves before the arrivals have landed costs a round trip, and slows them. So a
  // large grid first waits for part of a far round trip, as this card measured it.
  BL_DEVICE void pause() const {
    if (pause_eighths_ != 0) spin_until(cycles() + sides_.far_cycles() * pause_eighths_ / 8);
  }

  // Each lane waits for its word, and gets what it saw. A poll takes as long as the slowest word
  // that it asks for, so where shards end at different times, a lane that is done asks no more.
  template <class Condition> BL_DEVICE Word await(Condition done, Word goal, u32 slot = 0) const {
    const Word* word = watched_ + slot * width;
    if (fenced && doublings_ != 0) return lanes_wait_until<Scope::device>(word, done, goal);
    return warp_wait_until<Scope::device>(word, done, goal);
  }

 private:
  static constexpr u32 line_bytes = 128, line_words = line_bytes / sizeof(Word);

  // Two shards, then two copies of each, then four shards. There are as few counters as will do,
  // because beside heavy traffic each is one more queue that a round must wait for.
  BL_DEVICE static u32 doublings_for(u32 blocks) {
    if (block_threads() < max_shards) return 0;  // it takes a lane to watch a shard
    return (blocks > crowd) + (blocks > crowd * 9 / 4) + (blocks > crowd * 3);
  }

  BL_DEVICE static u32 seat() { return thread_rank() / width; }
  BL_DEVICE u32 copies() const { return 1 << doublings_ / 2; }

  // Each layout has counters of its own, so launches of any size can share a state.
  BL_DEVICE Word* counter(State* state, u32 shard, u32 copy) const {
    const u32 page = (1 << doublings_) - 1 + copy * shards() + shard;
    const u32 line = page % 8 * 2;  // in the page's first half, which leaves room for the probes
    return state->template at<Word>(page * side_bytes + line * line_bytes) + thread_rank() % width;
  }

  u32 doublings_ = uniform(doublings_for(grid_blocks()));
  u32 pause_eighths_ =
      uniform(grid_blocks() <= least(few_blocks, crowd) ? 0 : least(3 + doublings_, 5));
  bool adds_;
  Word *target_, *watched_;
  u32 rounds_ = 0;
  SideFinder sides_;
};

}  // namespace bl
