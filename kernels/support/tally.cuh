// A word that counts arrivals in its low half and finished rounds in its high half.
// The shares of a round sum to exactly `round` whatever the number of members, so the word needs no
// reset, wraps harmlessly, and can serve launches of different sizes.
#pragma once

#include "../platform/platform.cuh"

namespace bl::tally {

constexpr u32 round = 1u << 16;
constexpr u32 max_members = round - 1;

BL_DEVICE u32 share(u32 member, u32 members) { return member == 0 ? round - (members - 1) : 1; }

BL_DEVICE u32 round_start(u32 word) { return word & ~(round - 1); }

// Returns the word's value when the round that `word` is in has ended.
BL_DEVICE u32 round_end(u32 word) { return round_start(word) + round; }

// A whole barrier among threads that each call this once per round. It keeps nothing between calls.
template <Scope scope> BL_DEVICE void arrive_and_wait(u32* word, u32 member, u32 members) {
  const u32 before = fetch_add<scope, Order::release>(word, share(member, members));
  wait_until<scope, Order::acquire>(word, Reached{}, round_end(before));
}

}  // namespace bl::tally
