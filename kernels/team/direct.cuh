// summary: rocSHMEM's direct barrier: one thread of the root gathers flags, then releases in turn.
// type: bl::team::Direct
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../transport/rooted.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup> class Direct {
 public:
  using State = Slots;

  BL_DEVICE Direct(Link link, State* state, Team team)
      : me_(link, team, max_slots), state_(state) {}
  BL_DEVICE Direct(Link link, State* state) : Direct(link, state, world(link)) {}

  BL_DEVICE void sync() {
    Caller::meet();  // one thread speaks for the callers only once all of them have written
    if (Caller::rank() == 0) {
      if (me_.is_root()) serve_members();
      else visit_root(me_, state_);
    }
    Caller::meet();
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  BL_DEVICE void serve_members() {
    gather(me_, state_, 0, 1);
    fence<Scope::system, Order::release>();  // all writes and cleared slots precede the release
    for (u32 rank = 1; rank < me_.team.size; ++rank)
      me_.link.put(&state_->slot[0], 1, me_.team.pe(rank));
  }

  Member<Link, Caller> me_;
  State* state_;
};

}  // namespace bl::team
