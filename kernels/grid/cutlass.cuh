// summary: CUTLASS's GenericBarrier: arrive_inc, then wait_eq, on two flags in turn.
// type: bl::grid::Cutlass
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..65535
// dimensions: 1
// needs: cutlass
#pragma once

#include <cutlass/barrier.h>

#include "../support/tally.cuh"

namespace bl::grid {

// CUTLASS leaves it to the host to clear a flag. Counting on instead costs nothing, but wait_lt
// fails when the count wraps, and wait_eq needs a flag that stands still until all have seen it.
class Cutlass {
 public:
  struct State { Padded<u32> tallies[2]; };

  BL_DEVICE explicit Cutlass(State* state) : state_(state) {}
  Cutlass(const Cutlass&) = delete;  // a copy would count rounds of its own

  BL_DEVICE void arrive() {
    if (!started_ && threadIdx.x == 0) find_round();
    started_ = true;
    const u32 share = tally::share(block_rank(), grid_blocks());
    cutlass::Barrier::arrive_inc(&state_->tallies[turn_], threadIdx.x, 0, share);
  }

  BL_DEVICE void wait() {
    cutlass::Barrier::wait_eq(&state_->tallies[turn_], threadIdx.x, 0, start_ + tally::round);
    if (turn_ == 1) start_ += tally::round;
    turn_ ^= 1;
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  // The round cannot end without this block. In the second tally's turn, the first is ahead.
  BL_DEVICE void find_round() {
    const u32 first = load<Scope::device>(&state_->tallies[0].value);
    start_ = tally::round_start(load<Scope::device>(&state_->tallies[1].value));
    turn_ = tally::round_start(first) == start_ ? 0 : 1;
  }

  State* state_;
  u32 start_ = 0, turn_ = 0;
  bool started_ = false;
};

}  // namespace bl::grid
