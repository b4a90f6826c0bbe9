// What the protocols with a root have in common.
#pragma once

#include "team.cuh"

namespace bl::team {

// Slot 0 is a member's release flag. At the root, slot r is member r's arrival flag.
struct Slots { u64 slot[max_slots]; };

// The clearing lands before the root's next release, because the next arrival is fenced.
template <class Link> BL_DEVICE void await_release(Link& link, u64* flag) {
  link.wait_until(flag, Equals{}, 1);
  acquire(link);  // what the root gathered is visible from here on
  store<Scope::system>(flag, 0);
}

// A member's whole part in the direct protocols.
template <class Link, class Caller>
BL_DEVICE void visit_root(Member<Link, Caller>& me, Slots* state) {
  fence<Scope::system, Order::release>();  // this PE's writes land before its flag does
  me.link.put(&state->slot[me.rank], 1, me.team.first);
  await_release(me.link, &state->slot[0]);
}

// Waits for, and clears, the slots of members index + 1, index + 1 + helpers, and so on.
template <class Link, class Caller>
BL_DEVICE void gather(Member<Link, Caller>& me, Slots* state, u32 index, u32 helpers) {
  for (u32 rank = index + 1; rank < me.team.size; rank += helpers) {
    me.link.wait_until(&state->slot[rank], Equals{}, 1);
    store<Scope::system>(&state->slot[rank], 0);
  }
  acquire(me.link);  // takes in those members' writes, to pass them on
}

// One direct round in which `helpers` of the root's threads share the members. The others pass an
// `index` of `helpers` or more.
template <class Link, class Caller>
BL_DEVICE void sync_with_helpers(Member<Link, Caller>& me, Slots* state, u32 index, u32 helpers) {
  const Team& team = me.team;
  const bool helps = me.is_root() && index < helpers && index + 1 < team.size;
  if (helps) gather(me, state, index, helpers);
  Caller::meet();  // a member has finished writing; the root has heard from everyone
  if (helps) {
    fence<Scope::system, Order::release>();  // all writes and cleared slots precede the release
    for (u32 rank = index + 1; rank < team.size; rank += helpers)
      me.link.put_nbi(&state->slot[0], 1, team.pe(rank));
    me.quiet();  // stands for the original's quiet per peer
  } else if (!me.is_root() && Caller::rank() == 0) {
    visit_root(me, state);
  }
  Caller::meet();
}

}  // namespace bl::team
