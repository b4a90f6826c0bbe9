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

}  // namespace bl::tally
