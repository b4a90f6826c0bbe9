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
    meet_around_work(barrier_, work<mode>(round));
    consume<mode>(round);
  }

 private:
  // Every other checked round takes the split path, where one block stalls just after arriving.
  template <Mode mode> BL_DEVICE u32 work(u32 round) const {
    if constexpr (mode == Mode::bare) return 0;
    if constexpr (mode == Mode::loaded) return run.work_cycles;
    if (!splits<Barrier> || round / 2 % 2 == 0) return 0;
    return straggles(block_rank(), round + 1) ? late_cycles : 1;
  }

  Barrier barrier_;
};

}  // namespace bl::harness
