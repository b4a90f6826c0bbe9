// The last_block family: blocks arrive, and exactly one goes on to see the writes of them all.
//   struct State;  Barrier(State*);  bool arrive(u32 blocks), which may also take the caller's rank
// That block finishes its split-K tile. A plain barrier separates the rounds of one launch.
#pragma once

#include "../support/tally.cuh"
#include "split_k.cuh"

namespace bl::harness {

template <class Barrier, class = void> constexpr bool takes_rank = false;
template <class Barrier>
constexpr bool takes_rank<Barrier, decltype(static_cast<Barrier*>(nullptr)->arrive(1, 0), void())> =
    true;

template <class Barrier, u32 splits> class LastBlockTrial : public SplitKTrial<splits> {
  using Base = SplitKTrial<splits>;
  using Base::blocks_, Base::tile_, Base::run;

 public:
  struct Tile {
    Padded<typename Barrier::State> arrivals;
    u32 between_rounds, finishers;
  };
  struct State { Tile tiles[Base::max_tiles]; };

  BL_DEVICE LastBlockTrial(const Run& run, const Trial::Axes&)
      : Base(run),
        state_(static_cast<State*>(run.state)->tiles[tile_]),
        barrier_(&state_.arrivals.value) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if (mode == Mode::loaded && round != run.first_round) sync_tile();
    this->template produce<mode>(round);
    const bool is_last = arrive();
    if (is_last) this->template reduce_from<mode, 0>(round);
    if constexpr (mode == Mode::checked) expect_one_finisher(is_last, round);
  }

 private:
  BL_DEVICE bool arrive() {
    if constexpr (takes_rank<Barrier>) return barrier_.arrive(blocks_.size(), blocks_.rank());
    else return barrier_.arrive(blocks_.size());
  }

  BL_DEVICE void sync_tile() const {
    sync_block();
    if (thread_rank() == 0)
      tally::arrive_and_wait<Scope::device>(&state_.between_rounds, blocks_.rank(), blocks_.size());
    sync_block();
  }

  // Counts threads, so that a block whose threads disagree is caught too.
  BL_DEVICE void expect_one_finisher(bool is_last, u32 round) const {
    if (is_last) add<Scope::device>(&state_.finishers, 1);
    sync_tile();
    if (blocks_.rank() != 0 || thread_rank() != 0) return;
    const u32 threads = swap<Scope::device>(&state_.finishers, 0);
    if (threads != block_threads())
      this->report(wrong_result, block_rank(), block_rank(), round, block_threads(), threads);
  }

  Tile& state_;
  Barrier barrier_;
};

}  // namespace bl::harness
