// A grid-wide integer sum that rides in the arrival counter, so it needs no fence.
// Each 32-bit piece of the sum has a word, with the arrivals in its low bits. Carries fall off the
// top of a lone piece, and have room above each of two. A word is never reset: a block subtracts
// what it saw two rounds ago.
#pragma once

#include "block_fold.cuh"
#include "counter_board.cuh"
#include "sized.cuh"

namespace bl {

template <class Bits, u32 crowd = blocks_a_counter<false>> class CountedSum {
  static constexpr u32 pieces = sizeof(Bits) / 4, most_words = max_shards * pieces;
  static constexpr u32 count_bits = pieces == 1 ? 32 : 16;
  static constexpr u32 words_a_load = 16 / sizeof(Bits);
  using Partial = IntegerPartial<Bits, Plus>;
  using Board = CounterBoard<u64, crowd, false, pieces>;
  struct alignas(16) Totals { Bits of_word[most_words]; };

 public:
  static constexpr u32 max_blocks = 8192;

  // What a block knows of one word. Rounds alternate between two slots, because a fast block's
  // next sum must not mix with the one that a slow block has yet to read.
  struct Memo { u64 before_this, before_next; u32 slot; };
  struct Slots { typename Board::State board; Memo memos[max_blocks][most_words]; };
  using State = Sized<Slots>;

  BL_DEVICE explicit CountedSum(State* state) : CountedSum(state->for_this_grid()) {}
  CountedSum(const CountedSum&) = delete;
  BL_DEVICE ~CountedSum() { if (speaks_) *kept_ = memo_; }

  BL_DEVICE Partial combine(Partial mine) {
    fold_.give(mine.over_warp());
    sync_block();
    if (signals_) {
      const u32 piece = u32(fold_.total().bits >> shift_);
      board_.count_in(u64(piece) << count_bits | 1, memo_.slot);
      board_.learn();
      board_.pause();
      const u64 goal = memo_.before_this + members_;
      const u64 seen = board_.await(SameCount{}, goal, memo_.slot);
      if (speaks_) *total_ = Bits((seen - goal) >> count_bits) << shift_;
      memo_ = {memo_.before_next, seen, memo_.slot ^ 1};
    }
    sync_block();
    const Bits* of_word = totals_->of_word;
    Bits total = 0;
    for (u32 w = 0; w < words_a_load; ++w) total += of_word[w];
#pragma unroll 1
    for (u32 w = words_a_load; w < most_words && w < words_; w += 2)
      total += of_word[w] + of_word[w + 1];
    return {total};
  }

 private:
  struct SameCount {
    BL_DEVICE bool operator()(u64 seen, u64 goal) const {
      return u32(seen ^ goal) << (32 - count_bits) == 0;
    }
  };

  BL_DEVICE explicit CountedSum(Slots& slots)
      : board_(&slots.board),
        kept_(&slots.memos[block_rank()][thread_rank() % words_]) {
    sync_block();  // an earlier reduction may still be using the shared slots and the memos
    if (signals_) memo_ = *kept_;
    fold_.clear();
    if (thread_rank() < most_words) *total_ = 0;
    sync_block();
  }

  Board board_;
  BlockFold<Partial, 0> fold_;
  bool signals_ = uniform_warp_rank() == 0;
  u32 words_ = board_.shards() * pieces;
  bool speaks_ = pin(thread_rank() < words_);
  u32 members_ = pin(board_.members(board_.watched_shard()));
  u32 shift_ = pieces == 1 ? 0 : pin(thread_rank() % pieces * 32);
  Memo* kept_;
  Totals* totals_ = pin_shared(&block_shared<Totals>());
  Bits* total_ = pin_shared(&totals_->of_word[thread_rank() % most_words]);
  Memo memo_{};
};

}  // namespace bl
