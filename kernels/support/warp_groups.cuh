// Some of a block's warps as the `Threads` of participants.cuh, so that the others can run on.
// Each group is `threads` threads from `first_thread` on, and both are multiples of the warp size.
// Groups of one block that are in use together need different ids.
#pragma once

#include "participants.cuh"
#include "tally.cuh"

#if !defined(__HIP__) && !defined(__HIPCC_RTC__)
#include "named_barrier.cuh"
#endif

namespace bl {

template <u32 threads, u32 first_thread> struct ThreadRange {
  static_assert(threads >= 1 && first_thread + threads <= 1024, "a group must lie in its block");
  static_assert(threads % least_warp_size == 0 && first_thread % least_warp_size == 0,
                "a group must be made of whole warps");

  BL_DEVICE static u32 rank() { return thread_rank() - first_thread; }
  BL_DEVICE static u32 size() { return threads; }
  BL_DEVICE static bool contains_caller() { return rank() < threads; }
};

#if !defined(__HIP__) && !defined(__HIPCC_RTC__)
// Warps that synchronise on the named barrier with user id `id`, from 0 to 7. NVIDIA cards only.
template <u32 threads, u32 first_thread = 0, u32 id = 0>
struct NamedBarrierGroup : ThreadRange<threads, first_thread> {
  BL_DEVICE static void sync() { NamedBarrier(UserId(constant<id>), constant<threads>).sync(); }
};
#endif

// Warps that synchronise on a counter in shared memory, for cards with no named barriers.
// Every thread of the block constructs it, before the warps take up their roles.
template <u32 threads, u32 first_thread = 0, u32 id = 0>
struct SoftwareBarrierGroup : ThreadRange<threads, first_thread> {
  BL_DEVICE SoftwareBarrierGroup() {
    if (threads % warp_size() != 0 || first_thread % warp_size() != 0) trap();  // a split wave
    sync_block();  // nobody still polls the counter for an earlier object
    if (thread_rank() == 0) *counter() = 0;
    sync_block();
  }

  BL_DEVICE static void sync() {
    sync_warp();  // lane 0 speaks for the warp only once all of it has written
    const u32 warp = SoftwareBarrierGroup::rank() / warp_size();
    if (lane_rank() == 0)
      tally::arrive_and_wait<Scope::block>(counter(), warp, threads / warp_size());
    sync_warp();
  }

 private:
  struct Counter { u32 tally; };
  BL_DEVICE static u32* counter() { return &block_shared<Counter>().tally; }
};

}  // namespace bl
