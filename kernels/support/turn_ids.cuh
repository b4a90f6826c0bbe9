// Which named barrier each warpgroup of a hand-off waits on, in turn order: UserIds<6, 4>.
#pragma once

#include "named_barrier.cuh"

namespace bl {

constexpr u32 warpgroup_threads = 128;

template <u32... ids> constexpr u32 nibbles = 0;
template <u32 first, u32... rest>
constexpr u32 nibbles<first, rest...> = first | nibbles<rest...> << 4;

// The hardware's own numbers.
template <u32... ids> struct ReservedIds {
  static constexpr u32 groups = sizeof...(ids);
  static_assert(groups >= 2 && groups <= 8, "a hand-off takes 2 to 8 warpgroups");
  static_assert(((ids >= 1 && ids < 16) && ...),
                "a hand-off's barrier id must be 1 to 15: id 0 belongs to __syncthreads");
  static_assert(((1u << ids % 16) + ...) == ((1u << ids % 16) | ...),
                "two groups share a barrier id");

  // Group `group`'s barrier, counting round the ring, as met by this many warpgroups.
  template <u32 warpgroups> BL_DEVICE static NamedBarrier barrier(u32 group) {
    const u32 id = nibbles<ids...> >> 4 * (group % groups) & 15;
    return {ReservedId(id), Constant<warpgroups * warpgroup_threads>{}};
  }
};

template <u32... ids> struct UserIds : ReservedIds<(first_user_id + ids % 8)...> {
  static_assert(((ids < 8) && ...), "a user barrier id must be 0 to 7");
};

}  // namespace bl
