// One round of CUTLASS's full barrier, for team/any_to_any and for the barrier between stages.
#pragma once

#include "team.cuh"

namespace bl::team {

struct AtLeast {
  template <class T> BL_DEVICE bool operator()(T seen, T awaited) const { return seen >= awaited; }
};

// A fast peer's next arrival may be counted in place of a slow one's. That is safe: the fast peer
// has heard from everyone, and its fences pass that on.
template <class Link, class Caller, class Counter>
BL_DEVICE void count_at_every_peer(Member<Link, Caller>& me, Counter* arrivals, u32 backoff_ns) {
  Caller::meet();  // one thread speaks for the callers only once all of them have written
  if (Caller::rank() == 0) {
    const Counter others = me.team.size - 1;
    fence<Scope::system, Order::release>();  // this PE's writes land before its arrivals do
    for (u32 rank = 0; rank < me.team.size; ++rank)
      if (rank != me.rank) me.link.atomic_add(arrivals, 1, me.team.pe(rank));
    me.link.wait_until(arrivals, AtLeast{}, others, backoff_ns);
    acquire(me.link);  // later reads skip lines cached before the round
    me.link.atomic_add(arrivals, Counter(0) - others, me.link.pe());
    me.quiet();  // on a network, the next round's poll could pass the subtraction
  }
  Caller::meet();
}

}  // namespace bl::team
