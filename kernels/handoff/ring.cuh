// summary: A ring of two-group named barriers: leaving arrives at the next group's alone.
// type: bl::handoff::Ring
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 2..8
#pragma once

#include "../support/turn_ids.cuh"

namespace bl::handoff {

template <class Ids> class Ring {
 public:
  struct State {};

  BL_DEVICE Ring(State*, u32 group)
      : own_(Ids::template barrier<2>(group)),
        next_(Ids::template barrier<2>(group + 1)),
        is_last_(group == Ids::groups - 1) {}

  BL_DEVICE void set_up() {
    if (is_last_) leave();
  }

  BL_DEVICE void enter() { own_.sync(); }
  BL_DEVICE void leave() { next_.arrive(); }

  // The turn goes round once more and stops at the last group. Were group 0 merely to take it back,
  // the last group could set up again first, and its two arrivals would open the barrier.
  BL_DEVICE void drain() {
    enter();
    if (!is_last_) leave();
  }

 private:
  NamedBarrier own_, next_;
  bool is_last_;
};

}  // namespace bl::handoff
