// summary: dependency/tuned in the same job: the highest rank waits for the others' signals.
// type: bl::last_block::Counter
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "../dependency/tuned.cuh"

namespace bl::last_block {

class Counter {
  using Ready = dependency::Tuned<1>;

 public:
  using State = Ready::State;

  BL_DEVICE explicit Counter(State* state) : ready_(state) {}

  BL_DEVICE bool arrive(u32 blocks, u32 rank) {
    const bool is_last = rank == blocks - 1;
    if (is_last) ready_.wait(blocks - 1);
    else ready_.signal();
    return is_last;
  }

 private:
  Ready ready_;
};

}  // namespace bl::last_block
