// The dependency family: some blocks signal a counter, and others wait for their signals.
//   struct State;  Barrier(State*);  void signal();  void wait(u32 signals, BlockSubset waiters);
// The first `waiters` blocks of a split-K tile wait for the others' partial results. Before a
// launch's next round, a second counter carries the permission to write again the other way.
#pragma once

#include "split_k.cuh"

namespace bl::harness {

template <class Barrier> class DependencyTrial : public SplitKTrial {
 public:
  struct Tile { Padded<typename Barrier::State> written, read; };
  struct State { Tile tiles[max_tiles]; };
  struct Axes {
    u32 splits;
    u32 waiters;
  };

  BL_DEVICE DependencyTrial(const Run& run, const Axes& axes)
      : SplitKTrial(run, axes.splits),
        written_(&static_cast<State*>(run.state)->tiles[tile_].written.value),
        read_(&static_cast<State*>(run.state)->tiles[tile_].read.value),
        waiters_(least(axes.waiters, blocks_.size())) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    const u32 writers = blocks_.size() - waiters_;
    const bool follows_a_round = round != run.first_round;
    if (blocks_.rank() < waiters_) {
      if (follows_a_round && writers != 0) read_.signal();
      written_.wait(writers, {blocks_.rank(), waiters_});
      reduce_from<mode>(waiters_, round);
    } else {
      if (follows_a_round) read_.wait(waiters_, {blocks_.rank() - waiters_, writers});
      produce<mode>(round);
      written_.signal();
    }
  }

 private:
  Barrier written_, read_;
  const u32 waiters_;
};

}  // namespace bl::harness
