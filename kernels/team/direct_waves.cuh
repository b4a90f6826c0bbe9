// summary: The direct barrier, with the root's slots and releases shared among its waves.
// type: bl::team::DirectWaves
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../transport/rooted.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup> class DirectWaves {
 public:
  using State = Slots;

  BL_DEVICE DirectWaves(Link link, State* state, Team team)
      : me_(link, team, max_slots), state_(state) {}
  BL_DEVICE DirectWaves(Link link, State* state) : DirectWaves(link, state, world(link)) {}

  BL_DEVICE void sync() {
    const u32 waves = (Caller::size() + warp_size() - 1) / warp_size();
    const bool leads_wave = Caller::rank() % warp_size() == 0;
    sync_with_helpers(me_, state_, leads_wave ? Caller::rank() / warp_size() : waves, waves);
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  Member<Link, Caller> me_;
  State* state_;
};

}  // namespace bl::team
