// summary: One release fence, then the round number pushed to every PE at once; no peer atomics.
// type: bl::team::Tuned
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../transport/numbered.cuh"
#include "../transport/poll_all.cuh"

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
      : state_(state), me_(link, team, max_slots, &state->round) {}
  BL_DEVICE Tuned(Link link, State* state) : Tuned(link, state, world(link)) {}

  BL_DEVICE void arrive() {
    me_.begin_round();
    Caller::meet();  // all callers have written
    if (!wave_has_work<Caller>(me_.team.size)) return;
    const u32 round = me_.round();
    u32* mine = &state_->slot[round % 2][me_.rank];
    fence<Scope::system, Order::release>();  // this PE's writes land before its round number does
    // The first put stands outside the loop, so that its address is ready before the fence ends.
    if (Caller::rank() < me_.team.size) me_.link.put_nbi(mine, round, me_.team.pe(Caller::rank()));
    for (u32 rank = Caller::rank() + Caller::size(); rank < me_.team.size; rank += Caller::size())
      me_.link.put_nbi(mine, round, me_.team.pe(rank));
    me_.save_round();
  }

  BL_DEVICE void wait() {
    if (wave_has_work<Caller>(me_.team.size)) {
      const u32 round = me_.round();
      // Polls slow the puts that they wait for. In a larger team, first wait for this PE's own
      // store, which was queued behind its puts and so paces itself to the card and the load.
      if (me_.team.size > 8) transport::poll_all(Caller{}, &state_->round, 1, round);
      me_.link.wait_until_all(Caller{}, state_->slot[round % 2], me_.team.size, round);
      acquire(me_.link);  // later reads skip lines cached before the round
    }
    Caller::meet();
  }

  BL_DEVICE void sync() { arrive(), wait(); }
  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  State* state_;
  NumberedMember<Link, Caller> me_;
};

}  // namespace bl::team
