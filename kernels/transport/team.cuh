// A team of PEs, and one PE's place in it.
//
// A team barrier is `template <class Link, class Caller> class B` with:
//   struct State;               symmetric and zeroed; each team has its own
//   B(Link, State*, Team);     by the threads of Caller; with no Team, the world
//   void sync();                meets, and orders the callers' loads and stores at system scope
//   void barrier();             first completes the callers' outstanding puts
#pragma once

#include "../support/checked.cuh"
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

template <class Link, class = void> constexpr bool polls_acquire = false;
template <class Link>
constexpr bool polls_acquire<Link, decltype(void(Link::poll_order))> =
    Link::poll_order == Order::acquire;

// Acquires, at system scope, what the link's polls have seen.
template <class Link> BL_DEVICE void acquire(const Link&) {
  if constexpr (!polls_acquire<Link>) fence<Scope::system, Order::acquire>();
}

// The limit of the protocols that keep a slot for each member.
constexpr u32 max_slots = 1024;

template <class Link, class Caller> struct Member {
  Link link;
  const Team team;
  u32 rank;

  BL_DEVICE Member(Link link, Team team, u32 max_size = ~0u) : link(link), team(team) {
    BL_REQUIRE(team.stride != 0, "a team's stride must not be zero");
    BL_REQUIRE(team.size != 0, "a team must not be empty");
    BL_REQUIRE(team.first + u64(team.stride) * (team.size - 1) < link.pes(),
               "the team reaches outside the world");
    BL_REQUIRE(team.size <= max_size, "the team has more PEs than this barrier has slots");
    BL_REQUIRE(team.has(link.pe()), "the caller is not in its team");
    rank = (link.pe() - team.first) / team.stride;
  }

  Member(const Member&) = delete;  // a copied barrier would count rounds of its own

  BL_DEVICE bool is_root() const { return rank == 0; }

  // A protocol's quiet. Stores need none: they arrive unaided, and the next release orders them.
  BL_DEVICE void quiet() {
    if constexpr (!Link::puts_are_stores) link.quiet();
  }

  BL_DEVICE void complete_puts() {
    if constexpr (Link::puts_are_stores) return;
    Caller::meet();  // so that one thread's quiet covers all the callers' puts
    if (Caller::rank() == 0) quiet();
  }
};

}  // namespace bl::team
