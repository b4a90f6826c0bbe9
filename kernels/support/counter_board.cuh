// Where a grid's arrivals are counted, and when to look. A block's first warp does the work.
//
// Every counter stands on both sides of the L2: a block adds to both and polls the near one.
// A word serves its arrivals and polls one at a time, so a crowded grid is split into four shards,
// each with two copies a side. A block adds to its own shard, and polls one copy of every shard.
#pragma once

#include "../platform/pin.cuh"
#include "sides.cuh"

namespace bl {

constexpr u32 blocks_a_counter = 256;
constexpr u32 max_shards = 4;

template <class Word, u32 crowd> class CounterBoard {
  static constexpr u32 max_copies = 2;

 public:
  // A page for each counter, because one page reaches only a few of the L2's slices.
  using State = Mirrored<(1 + max_shards * max_copies) * side_bytes>;

  BL_DEVICE explicit CounterBoard(State* state)
      : crowded_(grid_blocks() > crowd && block_threads() >= max_shards),
        adds_(pin(thread_rank() < copies())),
        pause_eighths_(
            shuffle(crowded_ ? 5u : grid_blocks() > crowd / 4 ? 3u : 0u, 0, warp_size())),
        target_(pin_global(counter(state, own_shard(), thread_rank() % copies()))),
        watched_(counter(state, watched_shard(), place_in_shard() % copies())) {}

  BL_DEVICE u32 shards() const { return crowded_ ? max_shards : 1; }
  BL_DEVICE u32 own_shard() const { return block_rank() % shards(); }
  BL_DEVICE u32 place_in_shard() const { return block_rank() / shards(); }
  BL_DEVICE u32 watched_shard() const { return thread_rank() % shards(); }
  BL_DEVICE u32 members(u32 shard) const { return (grid_blocks() - shard - 1) / shards() + 1; }

  // A counter has room for two words; `slot` says which.
  BL_DEVICE const Word* target() const { return target_; }
  BL_DEVICE const Word* watched(u32 slot = 0) const { return watched_ + slot; }

  BL_DEVICE void count_in(Word share, u32 slot = 0) const {
    if (!adds_) return;
    add<Scope::device>(on_side(target_, 0) + slot, share);
    add<Scope::device>(on_side(target_, 1) + slot, share);
  }

  // Call after counting in, while no poll could succeed yet. A launch's first rounds spend that time
  // on finding each shard's near side, which so costs no set-up. Later ones mend a wrong guess.
  BL_DEVICE void learn() {
    const u32 round = rounds_++;
    if (round % 2048 >= SideFinder::enough_probes * shards()) return;
    if (round / 2 % shards() != watched_shard()) return;
    watched_ -= on_side(watched_, sides_.near_side()) - watched_;
    const u32 quiet_line = 1 + (block_rank() + round / 2) % (side_bytes / line_bytes / 2 - 1);
    sides_.probe(watched_ + quiet_line * line_words + lane_rank() % line_words, round % 2);
    watched_ = on_side(watched_, sides_.near_side());
  }

  // A poll that leaves before the arrivals have landed costs a round trip, and slows them. So a
  // large grid first waits for part of a far round trip, as this card measured it.
  BL_DEVICE void pause() const {
    if (pause_eighths_ != 0) spin_until(cycles() + sides_.far_cycles() * pause_eighths_ / 8);
  }

 private:
  static constexpr u32 line_bytes = 128, line_words = line_bytes / sizeof(Word);

  BL_DEVICE u32 copies() const { return crowded_ ? max_copies : 1; }

  // Crowded and uncrowded grids use different counters, so launches of any size can share a state.
  BL_DEVICE Word* counter(State* state, u32 shard, u32 copy) const {
    const u32 page = crowded_ ? 1 + copy * max_shards + shard : 0;
    return state->template at<Word>(page * (side_bytes + 2 * line_bytes));
  }

  bool crowded_, adds_;
  u32 pause_eighths_;
  Word *target_, *watched_;
  u32 rounds_ = 0;
  SideFinder sides_;
};

}  // namespace bl
