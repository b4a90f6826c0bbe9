// The grid family: every block meets every other.
//   struct State;  Barrier(State*);  void sync();  and, if it splits, void arrive();  void wait();
#pragma once

#include "blocks.cuh"

namespace bl::harness {

template <class Barrier> class GridTrial : public BlocksTrial {
 public:
  using State = typename Barrier::State;

  BL_DEVICE GridTrial(const Run& run, const Axes&)
      : BlocksTrial(run), barrier_(static_cast<State*>(run.state)) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    produce<mode>(round);
    meet<mode>(barrier_, block_rank(), round);
    consume<mode>(round);
  }

 private:
  Barrier barrier_;
};

}  // namespace bl::harness
