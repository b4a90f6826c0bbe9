// summary: CUTLASS's full barrier, fenced for use inside a kernel: add one to every other PE.
// type: bl::team::AnyToAny
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// tunables: backoff_ns=40
#pragma once

#include "../transport/arrival_counts.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup, int backoff_ns = 40, class Counter = u32>
class AnyToAny {
 public:
  using State = Counter;

  BL_DEVICE AnyToAny(Link link, State* state, Team team) : me_(link, team), arrivals_(state) {}
  BL_DEVICE AnyToAny(Link link, State* state) : AnyToAny(link, state, world(link)) {}

  BL_DEVICE void sync() { count_at_every_peer(me_, arrivals_, backoff_ns); }
  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  Member<Link, Caller> me_;
  Counter* arrivals_;
};

}  // namespace bl::team
