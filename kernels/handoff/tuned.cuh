// summary: The named-barrier ring with a free first turn: no set-up, and a drain of one step.
// type: bl::handoff::Tuned
// orders: all memory
// backends: cuda host
// min_arch: sm_75
// participants: 2..8
#pragma once

#include "../support/turn_ids.cuh"

namespace bl::handoff {

template <class Ids> class Tuned {
 public:
  struct State {};

  BL_DEVICE Tuned(State*, u32 group)
      : own_(Ids::template barrier<2>(group)),
        next_(Ids::template barrier<2>(group + 1)),
        is_first_(group == 0) {}

  // Group 0 simply holds the turn, so an empty tile touches no barrier.
  BL_DEVICE void set_up() { holds_turn_ = is_first_; }

  BL_DEVICE void enter() {
    if (!holds_turn_) own_.sync();
    holds_turn_ = false;
  }

  BL_DEVICE void leave() { next_.arrive(); }

  // The one arrival left over is the last group's, at group 0.
  BL_DEVICE void drain() {
    if (is_first_) enter();
  }

 private:
  NamedBarrier own_, next_;
  bool is_first_, holds_turn_ = false;
};

}  // namespace bl::handoff
