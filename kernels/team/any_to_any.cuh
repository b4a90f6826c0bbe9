// summary: CUTLASS's full barrier, fenced for use inside a kernel: add one to every other PE.
// type: bl::team::AnyToAny
// orders: all memory
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..65535
// tunables: backoff_ns=40
#pragma once

#include "../transport/team.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup, int backoff_ns = 40, class Counter = u32>
class AnyToAny {
 public:
  using State = Counter;

  BL_DEVICE AnyToAny(Link link, State* state, Team team) : me_(link, team), arrivals_(state) {}
  BL_DEVICE AnyToAny(Link link, State* state) : AnyToAny(link, state, world(link)) {}

  // A fast peer's next arrival may be counted in place of a slow one's. That is safe: the fast
  // peer has heard from everyone, and its fences pass that on.
  BL_DEVICE void sync() {
    Caller::meet();  // one thread speaks for the callers only once all of them have written
    if (Caller::rank() == 0) {
      const Counter others = me_.team.size - 1;
      fence<Scope::system, Order::release>();  // this PE's writes land before its arrivals do
      for (u32 rank = 0; rank < me_.team.size; ++rank)
        if (rank != me_.rank) me_.link.atomic_add(arrivals_, 1, me_.team.pe(rank));
      me_.link.wait_until(arrivals_, AtLeast{}, others, backoff_ns);
      fence<Scope::system, Order::acquire>();  // later reads skip lines cached before the round
      me_.link.atomic_add(arrivals_, Counter(0) - others, me_.link.pe());
      me_.quiet();  // on a network, the next round's poll could pass the subtraction
    }
    Caller::meet();
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  struct AtLeast {
    BL_DEVICE bool operator()(Counter seen, Counter awaited) const { return seen >= awaited; }
  };

  Member<Link, Caller> me_;
  Counter* arrivals_;
};

}  // namespace bl::team
