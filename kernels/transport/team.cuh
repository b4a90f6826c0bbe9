// A team of PEs, and one PE's place in it.
//
// A team barrier is `template <class Link, class Caller> class B` with:
//   struct State;               symmetric and zeroed; each team has its own
//   B(Link&, State*, Team);     by the threads of Caller; with no Team, the world
//   void sync();                meets, and orders the callers' loads and stores at system scope
//   void barrier();             first completes the callers' outstanding puts
#pragma once

#include "../platform/refuse.cuh"
#include "callers.cuh"

namespace bl::team {

// The PEs first, first + stride, and so on. The first is the root.
struct Team {
  u32 first, stride, size;

  BL_DEVICE u32 pe(u32 rank) const { return first + stride * rank; }
  BL_DEVICE bool has(u32 pe) const {
    return stride != 0 && pe >= first && (pe - first) % stride == 0 && (pe - first) / stride < size;
  }
};

template <class Link> BL_DEVICE Team world(const Link& link) { return {0, 1, link.pes()}; }

// The limit of the protocols that keep a slot for each member.
constexpr u32 max_slots = 1024;

template <class Link, class Caller> struct Member {
  Link& link;
  const Team team;
  u32 rank = 0;

  BL_DEVICE Member(Link& link, Team team, u32 max_size = ~0u) : link(link), team(team) {
    if (team.stride == 0) refuse("a team's stride must not be zero");
    else if (team.size == 0) refuse("a team must not be empty");
    else if (team.first + u64(team.stride) * (team.size - 1) >= link.pes())
      refuse("the team reaches outside the world");
    else if (team.size > max_size) refuse("the team has more PEs than this barrier has slots");
    else if (!team.has(link.pe())) refuse("the caller is not in its team");
    else rank = (link.pe() - team.first) / team.stride;
  }

  BL_DEVICE bool is_root() const { return rank == 0; }
};

}  // namespace bl::team
