// team/any_to_any as a kernel of its own, between two stages of a job that spans several GPUs.
#pragma once

#include "../platform/dependent_launch.cuh"
#include "../transport/arrival_counts.cuh"

namespace bl::team {

template <class Flag, int count> struct StageFlags { Flag* flag[count]; };

// Launch it with one thread on each PE, plainly or, from sm_90, as a dependent of the stage before.
// It zeroes this PE's flags before it arrives, so no peer's next stage can find them still set.
template <class Link, class Counter, class Flag, int flag_count>
BL_DEVICE void between_stages(Link link, Counter* arrivals,
                              const StageFlags<Flag, flag_count>& flags) {
  BL_REQUIRE(block_threads() == 1, "the stage barrier takes one thread");
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  launch_dependents();    // the next stage may set itself up while this one waits
  wait_for_prior_grid();  // the last stage has finished with its flags and its output
#endif
  for (Flag* flag : flags.flag) *flag = Flag(0);
  constexpr u32 backoff_ns = 40;  // as in CUTLASS
  Member<Link, Thread> me(link, world(link));
  count_at_every_peer(me, arrivals, backoff_ns);
}

template <class Link, class Counter, class Flag, int flag_count>
__global__ void stage_barrier(Link link, Counter* arrivals, StageFlags<Flag, flag_count> flags) {
  between_stages(link, arrivals, flags);
}

}  // namespace bl::team
