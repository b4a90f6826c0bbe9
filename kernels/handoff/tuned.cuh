// summary: The named-barrier ring with a drain that only the first and the last group take part in.
// type: bl::handoff::Tuned
// orders: all memory
// backends: cuda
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
        group_(group) {}

  BL_DEVICE void set_up() {
    if (group_ == last) leave();
  }

  BL_DEVICE void enter() { own_.sync(); }
  BL_DEVICE void leave() { next_.arrive(); }

  // The one arrival left over is the last group's, at group 0. Group 0 takes it and says so, lest
  // the last group set up again first: its two arrivals would open the barrier between them.
  BL_DEVICE void drain() {
    if (group_ == 0 || group_ == last) own_.sync();
    if (group_ == 0) Ids::template barrier<2>(last).arrive();
  }

 private:
  static constexpr u32 last = Ids::groups - 1;
  NamedBarrier own_, next_;
  u32 group_;
};

}  // namespace bl::handoff
