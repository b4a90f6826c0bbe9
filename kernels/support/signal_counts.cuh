// The state of a dependency counter: the signals sent so far, and those that each waiter has taken.
// Both only grow, and wrap, so nothing is ever reset.
#pragma once

#include "participants.cuh"

namespace bl {

template <u32 max_waiters> struct SignalCounts {
  static_assert(max_waiters >= 1, "max_waiters must be at least 1");

  Padded<u32> sent;  // on a line of its own, so that polls do not queue with the stores below
  u32 taken[max_waiters];

  BL_DEVICE u32 taken_by(BlockSubset waiters) const {
    if (waiters.size() > max_waiters || waiters.rank() >= waiters.size()) trap();
    return load<Scope::device>(&taken[waiters.rank()]);
  }

  // By a whole warp. Records lane 0's `total` of signals taken, and returns it to every lane.
  // Absent waiters are kept in step, so that a later launch may have more.
  BL_DEVICE u32 take(u32 total, BlockSubset waiters) {
    total = uniform(total);
    const bool shares = has_lanes(least_warp_size);
    const u32 lane = shares ? lane_rank() : 0, lanes = shares ? least_warp_size : 1;
#pragma unroll 1
    for (u32 first = waiters.rank(); first < max_waiters; first += lanes * waiters.size()) {
      const u32 waiter = first + lane * waiters.size();
      if (waiter < max_waiters) store<Scope::device>(&taken[waiter], total);
    }
    return total;
  }
};

}  // namespace bl
