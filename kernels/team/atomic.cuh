// summary: rocSHMEM's atomic barrier: members count themselves at the root, which releases each.
// type: bl::team::Atomic
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "../transport/rooted.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup> class Atomic {
 public:
  using State = u64;  // at the root, the arrivals; at a member, its release flag

  BL_DEVICE Atomic(Link link, State* state, Team team) : me_(link, team), word_(state) {}
  BL_DEVICE Atomic(Link link, State* state) : Atomic(link, state, world(link)) {}

  BL_DEVICE void sync() {
    Caller::meet();  // one thread speaks for the callers only once all of them have written
    if (Caller::rank() == 0) {
      if (me_.is_root()) serve_members();
      else count_at_root();
    }
    Caller::meet();
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  BL_DEVICE void count_at_root() {
    fence<Scope::system, Order::release>();  // this PE's writes land before its arrival does
    me_.link.atomic_add(word_, 1, me_.team.first);
    await_release(me_.link, word_);
  }

  BL_DEVICE void serve_members() {
    me_.link.wait_until(word_, Equals{}, me_.team.size - 1);
    store<Scope::system>(word_, 0);  // before any release: later, it could erase a new arrival
    fence<Scope::system>();          // takes in the members' writes, and passes them on
    for (u32 rank = 1; rank < me_.team.size; ++rank) me_.link.put_nbi(word_, 1, me_.team.pe(rank));
    me_.quiet();
  }

  Member<Link, Caller> me_;
  u64* word_;
};

}  // namespace bl::team
