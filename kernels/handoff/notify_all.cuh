// summary: Each group's named barrier expects every group: leaving arrives at all the others.
// type: bl::handoff::NotifyAll
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 2..8
#pragma once

#include "../support/turn_ids.cuh"

namespace bl::handoff {

template <class Ids> class NotifyAll {
 public:
  struct State {};

  BL_DEVICE NotifyAll(State*, u32 group) : group_(group) {}

  // Stands in for the turn before the first, which earlier groups would have waited for.
  BL_DEVICE void set_up() {
    for (u32 earlier = 0; earlier < group_; ++earlier) barrier(earlier).arrive();
  }

  BL_DEVICE void enter() { barrier(group_).sync(); }

  BL_DEVICE void leave() {
#pragma unroll
    for (u32 step = 1; step < Ids::groups; ++step) barrier(group_ + step).arrive();
  }

  // One more turn, which uses up every arrival and leaves none for the groups that have had theirs.
  BL_DEVICE void drain() {
    enter();
    for (u32 later = group_ + 1; later < Ids::groups; ++later) barrier(later).arrive();
  }

 private:
  BL_DEVICE static NamedBarrier barrier(u32 group) {
    return Ids::template barrier<Ids::groups>(group);
  }

  u32 group_;
};

}  // namespace bl::handoff
