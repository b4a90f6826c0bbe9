// Where and when a collective's block polls: in the L2 partition that is near its SM, and not
// before the others' words can have landed. An early poll costs a round trip, and slows the words
// that it waits for. All of this affects speed alone. A card with no partitions does not pause.
#pragma once

#include "../platform/counting.cuh"
#include "../platform/pin.cuh"
#include "l2_partitions.cuh"
#include "participants.cuh"

namespace bl {

struct PollRouteState {
  L2PartitionProbe probe;
  MirroredMemory<l2_page_bytes> quiet;  // touched by probes alone
};

template <class Threads> class PollRoute {
 public:
  using State = PollRouteState;

  BL_DEVICE PollRoute(State* state, Threads threads) : state_(state), threads_(threads) {}

  // By every thread, before the first round's sends. Starts the load, and does not wait for it.
  BL_DEVICE void prepare() {
    if (in_first_warp(threads_)) route_ = state_->probe.route();
  }

  // By every thread, after those sends. An SM times its route once in a state's life.
  // A block barrier must come between two objects' calls.
  BL_DEVICE void settle() {
    if constexpr (l2_partitions == 1) return;
    Shared& shared = block_shared<Shared>();
    if (threads_.rank() == 0) {
      while (__builtin_expect(!route_.settled(), false)) {
        const u32 line = unhoisted(sm_id()) % lines_per_page;
        route_ = state_->probe.refine(route_, quiet_page() + line * l2_line_bytes / sizeof(u64));
      }
      shared.bits = route_.bits;
    }
    threads_.sync();
    route_.bits = shared.bits;
  }

  // For a word of MirroredMemory in the same state, given by its copy in partition 0.
  BL_DEVICE u32 near_partition_of(const void* word) const {
    if constexpr (l2_partitions == 1) return 0;
    const u32 apart = u32(reinterpret_cast<u64>(word) ^ reinterpret_cast<u64>(quiet_page()));
    return route_.near_partition() ^ count_ones(apart & partition_bits) % 2;
  }

  // The length of a pause, given in sixteenths of a round trip to the far partition.
  BL_DEVICE u32 pause_cycles(u32 sixteenths) const { return route_.far_cycles() * sixteenths / 16; }

 private:
  static constexpr u32 lines_per_page = l2_page_bytes / l2_line_bytes;
  // Within 2 MiB on Hopper, each of these address bits swaps the partitions of a pair of pages.
  static constexpr u32 partition_bits = 1 << 13 | 1 << 16 | 1 << 17 | 1 << 19;
  struct Shared { u32 bits; };

  BL_DEVICE u64* quiet_page() const { return state_->quiet.template at<u64>(0); }

  State* state_;
  Threads threads_;
  L2Route route_;
};

// Waits until `duration` cycles have passed since the clock read `start`.
BL_DEVICE void pause_since(u32 start, u32 duration) {
  if (duration == 0) return;
  while (cycles() - start < duration) {}
}

}  // namespace bl
