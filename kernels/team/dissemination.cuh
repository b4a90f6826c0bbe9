// summary: Dissemination: in each step a PE signals radix - 1 others, radix times farther off.
// type: bl::team::Dissemination
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// tunables: radix=4|2
#pragma once

#include "../transport/numbered.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup, int radix = 4> class Dissemination {
  static_assert(radix >= 2 && radix <= 1024, "the radix must be from 2 to 1024");
  static constexpr u32 max_size = 1 << 16, max_steps = radix < 16 ? 16 : 4;

 public:
  // Slots hold the latest round that their one writer has reached, so nothing is ever cleared.
  // Rounds alternate between two sets, because a network may let a later put pass an earlier one.
  struct State {
    u32 round;
    u32 slot[2][max_steps][radix - 1];
  };

  BL_DEVICE Dissemination(Link link, State* state, Team team)
      : me_(link, team, max_size, &state->round), state_(state) {}
  BL_DEVICE Dissemination(Link link, State* state) : Dissemination(link, state, world(link)) {}

  BL_DEVICE void sync() {
    me_.begin_round();
    const u32 size = me_.team.size, first = Caller::rank(), round = me_.round();
    Caller::meet();  // all callers have written
    me_.save_round();
    for (u32 step = 0, distance = 1; distance < size; ++step, distance *= radix) {
      const u32 peers = least(u32(radix - 1), (size - 1) / distance);
      if (wave_has_work<Caller>(peers)) {
        u32* slot = state_->slot[round % 2][step];
        fence<Scope::system, Order::release>();  // passes on this PE's writes and all it has heard
        for (u32 i = first; i < peers; i += Caller::size())
          me_.link.put_nbi(&slot[i], round, me_.team.pe((me_.rank + (i + 1) * distance) % size));
        me_.link.wait_until_all(Caller{}, slot, peers, round);
        acquire(me_.link);  // takes in what those peers passed on
      }
      Caller::meet();
    }
  }

  BL_DEVICE void barrier() { me_.complete_puts(), sync(); }

 private:
  NumberedMember<Link, Caller> me_;
  State* state_;
};

}  // namespace bl::team
