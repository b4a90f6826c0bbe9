// The dependency family: some blocks signal a counter, and others wait for their signals.
//   struct State;  Barrier(State*);  void signal();  void wait(u32 signals, BlockSubset waiters);
// The first `waiters` blocks of a split-K tile wait for the others' partial results. Before a
// launch's next round, a second counter carries the permission to write again the other way.
#pragma once

#include "split_k.cuh"

namespace bl::harness {

template <class Barrier, u32 splits, u32 waiters>
class DependencyTrial : public SplitKTrial<splits> {
  using Base = SplitKTrial<splits>;
  using Base::blocks_, Base::tile_, Base::run;

 public:
  struct Tile { Padded<typename Barrier::State> written, read; };
  struct State { Tile tiles[Base::max_tiles]; };

  BL_DEVICE DependencyTrial(const Run& run, const Trial::Axes&)
      : Base(run),
        written_(&static_cast<State*>(run.state)->tiles[tile_].written.value),
        read_(&static_cast<State*>(run.state)->tiles[tile_].read.value) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if (blocks_.size() <= waiters) return;  // a last tile that is too small to have a writer
    const u32 writers = blocks_.size() - waiters;
    const bool follows_a_round = round != run.first_round;
    if (blocks_.rank() < waiters) {
      if (follows_a_round) read_.signal();
      written_.wait(writers, {blocks_.rank(), waiters});
      this->template reduce_from<mode, waiters>(round);
    } else {
      if (follows_a_round) read_.wait(waiters, {blocks_.rank() - waiters, writers});
      this->template produce<mode>(round);
      written_.signal();
    }
  }

 private:
  Barrier written_, read_;
};

}  // namespace bl::harness
