// summary: The direct barrier, with the root's slots and releases shared among one wave's threads.
// type: bl::team::DirectThreads
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../transport/rooted.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup> class DirectThreads {
 public:
  using State = Slots;

  BL_DEVICE DirectThreads(Link link, State* state, Team team)
      : me_(link, team, max_slots), state_(state) {}
  BL_DEVICE DirectThreads(Link link, State* state) : DirectThreads(link, state, world(link)) {}

  BL_DEVICE void sync() {
    sync_with_helpers(me_, state_, Caller::rank(), least(Caller::size(), warp_size()));
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  Member<Link, Caller> me_;
  State* state_;
};

}  // namespace bl::team
