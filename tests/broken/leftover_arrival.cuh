// summary: Leftover arrival: the hand-off has no tear-down, so the next tile finds old arrivals.
// family: handoff
// participants: 2..8
#include "handoff/notify_all.cuh"

template <class Ids> struct Barrier : bl::handoff::NotifyAll<Ids> {
  using bl::handoff::NotifyAll<Ids>::NotifyAll;

  BL_DEVICE void drain() {}
};
