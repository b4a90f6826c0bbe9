// A grid-wide 32-bit sum that rides in the arrival counter, so it needs no fence.
// A word holds the sum in its high half, where overflow falls off the top, and arrivals in its low
// half. It is never reset: a block subtracts what it saw two rounds ago.
#pragma once

#include "block_fold.cuh"
#include "counter_board.cuh"
#include "sized.cuh"

namespace bl {

template <u32 crowd = blocks_a_counter> class CountedSum {
  using Partial = IntegerPartial<u32, Plus>;
  using Board = CounterBoard<u64, crowd>;
  struct alignas(16) Totals { u32 of_shard[max_shards]; };

 public:
  static constexpr u32 max_blocks = 8192;

  // What a block knows of one shard. Rounds alternate between two words, because a fast block's
  // next sum must not mix with the one that a slow block has yet to read.
  struct Memo { u64 before_this, before_next; u32 slot; };
  struct Slots { typename Board::State board; Memo memos[max_blocks][max_shards]; };
  using State = Sized<Slots>;

  BL_DEVICE explicit CountedSum(State* state) : CountedSum(state->for_this_grid()) {}
  CountedSum(const CountedSum&) = delete;
  BL_DEVICE ~CountedSum() { if (speaks_) *kept_ = memo_; }

  BL_DEVICE Partial combine(Partial mine) {
    const u32* totals = totals_->of_shard;
    fold_.give(mine);
    sync_block();
    if (signals_) {
      board_.count_in(u64(fold_.total().bits) << 32 | 1, memo_.slot);
      board_.learn();
      board_.pause();
      const u64 goal = memo_.before_this + members_;
      const u64 seen =
          warp_wait_until<Scope::device>(board_.watched(memo_.slot), SameCount{}, goal);
      if (speaks_) *total_ = u32(seen >> 32) - u32(goal >> 32);
      memo_ = {memo_.before_next, seen, memo_.slot ^ 1};
    }
    sync_block();
    static_assert(max_shards == 4);
    return {totals[0] + totals[1] + totals[2] + totals[3]};
  }

 private:
  struct SameCount {
    BL_DEVICE bool operator()(u64 seen, u64 goal) const { return u32(seen) == u32(goal); }
  };

  BL_DEVICE explicit CountedSum(Slots& slots)
      : board_(&slots.board),
        signals_(uniform_warp_rank() == 0),
        speaks_(pin(thread_rank() < board_.shards())),
        members_(pin(board_.members(board_.watched_shard()))),
        kept_(&slots.memos[block_rank()][board_.watched_shard()]),
        total_(pin_shared(&totals_->of_shard[thread_rank() % max_shards])) {
    sync_block();  // an earlier reduction may still be using the shared slots and the memos
    if (signals_) memo_ = *kept_;
    fold_.clear();
    if (thread_rank() < max_shards) *total_ = 0;
    sync_block();
  }

  Board board_;
  BlockFold<Partial, 0> fold_;
  bool signals_, speaks_;
  u32 members_;
  Memo* kept_;
  Totals* totals_ = pin_shared(&block_shared<Totals>());
  u32* total_;
  Memo memo_{};
};

}  // namespace bl
