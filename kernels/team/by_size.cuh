// summary: rocSHMEM's selection: the caller's direct barrier below 64 PEs, atomic from there.
// type: bl::team::BySize
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// tunables: atomic_from=64|2
#pragma once

#include "atomic.cuh"
#include "direct.cuh"
#include "direct_threads.cuh"
#include "direct_waves.cuh"

namespace bl::team {

template <class Link, class Caller> struct DirectFor { using type = Direct<Link, Caller>; };
template <class Link> struct DirectFor<Link, Wave> { using type = DirectThreads<Link, Wave>; };
template <class Link> struct DirectFor<Link, Workgroup> {
  using type = DirectWaves<Link, Workgroup>;
};

template <class Link, class Caller = Workgroup, int atomic_from = 64> class BySize {
  static_assert(atomic_from <= max_slots + 1, "the direct barriers have only max_slots slots");

 public:
  using State = Slots;

  BL_DEVICE BySize(Link link, State* state, Team team)
      : counts_(i32(team.size) >= atomic_from),
        atomic_(link, &state->slot[0], team),
        direct_(link, state, counts_ ? Team{link.pe(), 1, 1} : team) {}
  BL_DEVICE BySize(Link link, State* state) : BySize(link, state, world(link)) {}

  BL_DEVICE void sync() {
    if (counts_) atomic_.sync();
    else direct_.sync();
  }

  BL_DEVICE void barrier() {
    if (counts_) atomic_.barrier();
    else direct_.barrier();
  }

 private:
  bool counts_;
  Atomic<Link, Caller> atomic_;
  typename DirectFor<Link, Caller>::type direct_;
};

}  // namespace bl::team
