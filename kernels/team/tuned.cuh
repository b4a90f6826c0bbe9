// summary: One release fence, then the round number pushed to every PE at once; no peer atomics.
// type: bl::team::Tuned
// orders: all memory
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../transport/team.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup> class Tuned {
 public:
  // Slot r holds the latest round that member r has entered, so nothing is ever cleared.
  // Rounds alternate between two sets, because a network may let a later put pass an earlier one.
  struct State {
    u32 slot[2][max_slots];
    u32 round;
  };

  BL_DEVICE Tuned(Link link, State* state, Team team)
      : me_(link, team, max_slots), state_(state), round_(load<Scope::system>(&state->round)) {}
  BL_DEVICE Tuned(Link link, State* state) : Tuned(link, state, world(link)) {}

  BL_DEVICE void sync() {
    const u32 size = me_.team.size, first = Caller::rank();
    u32* slot = state_->slot[++round_ % 2];
    Caller::meet();  // all callers have written
    if (first < size) {
      fence<Scope::system, Order::release>();  // this PE's writes land before its round number does
      for (u32 rank = first; rank < size; rank += Caller::size())
        me_.link.put_nbi(&slot[me_.rank], round_, me_.team.pe(rank));
      if (first == 0) store<Scope::system>(&state_->round, round_);
      for (u32 rank = first; rank < size; rank += Caller::size())
        me_.link.wait_until(&slot[rank], Reached{}, round_);
      fence<Scope::system, Order::acquire>();  // later reads skip lines cached before the round
    }
    Caller::meet();
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  Member<Link, Caller> me_;
  State* state_;
  u32 round_;
};

}  // namespace bl::team
