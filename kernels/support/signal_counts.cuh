// The state of a dependency counter: the signals sent so far, and those that each waiter has taken.
// Both only grow, and wrap, so nothing is ever reset.
#pragma once

#include "participants.cuh"

namespace bl {

template <u32 max_waiters> struct SignalCounts {
  static_assert(max_waiters >= 1, "max_waiters must be at least 1");

  Padded<u32> sent;  // on a line of its own, so that polls do not queue with the stores below
  u32 taken[max_waiters];

  // Returns the value of `sent` once `signals` more have come than this waiter has taken.
  BL_DEVICE u32 goal(u32 signals, BlockSubset waiters) const {
    if (waiters.size() > max_waiters || waiters.rank() >= waiters.size()) trap();
    return load<Scope::device>(&taken[waiters.rank()]) + signals;
  }

  // By a whole warp. Absent waiters are kept in step, so that a later launch may have more.
  BL_DEVICE void take_up_to(u32 goal, BlockSubset waiters) {
    const bool shares = has_lanes(least_warp_size);
    const u32 lane = shares ? lane_rank() : 0, lanes = shares ? least_warp_size : 1;
    const u32 step = lanes * waiters.size();
#pragma unroll 1
    for (u32 i = waiters.rank() + lane * waiters.size(); i < max_waiters; i += step)
      store<Scope::device>(&taken[i], goal);
  }
};

}  // namespace bl
