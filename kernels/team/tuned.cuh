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
  struct State { u32 slot[max_slots]; };

  BL_DEVICE Tuned(Link& link, State* state, Team team)
      : me_(link, team, max_slots), slot_(state->slot), round_(load<Scope::system>(&slot_[me_.rank])) {}
  BL_DEVICE Tuned(Link& link, State* state) : Tuned(link, state, world(link)) {}

  BL_DEVICE void sync() {
    const u32 size = me_.team.size, first = Caller::rank();
    ++round_;
    Caller::meet();  // all callers have written
    if (first < size) {
      fence<Scope::system, Order::release>();  // this PE's writes land before its round number does
      for (u32 rank = first; rank < size; rank += Caller::size())
        me_.link.put_nbi(&slot_[me_.rank], round_, me_.team.pe(rank));
      for (u32 rank = first; rank < size; rank += Caller::size())
        me_.link.wait_until(&slot_[rank], Reached{}, round_);
      fence<Scope::system, Order::acquire>();  // later reads skip lines cached before the round
    }
    Caller::meet();
  }

  BL_DEVICE void barrier() {
    if constexpr (!Link::puts_are_stores) me_.complete_puts();  // else the release fence does it
    sync();
  }

 private:
  Member<Link, Caller> me_;
  u32* slot_;
  u32 round_;
};

}  // namespace bl::team
