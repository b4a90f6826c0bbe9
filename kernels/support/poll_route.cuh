// Where and when a collective's block polls: in the L2 partition that is near its SM, and not
// before the others' words can have landed. An early poll costs a round trip, and slows the words
// that it waits for. All of this affects speed alone. A card with no partitions does not pause.
#pragma once

#include "../platform/counting.cuh"
#include "../platform/pin.cuh"
#include "l2_partitions.cuh"
#include "participants.cuh"

namespace bl {

// Where this is false, as on AMD cards, no constant that was fitted on Hopper applies.
constexpr bool has_l2_partitions = l2_partitions != 1;

struct PollRouteState {
  L2PartitionProbe probe;
  MirroredMemory<l2_page_bytes> quiet;  // touched by probes alone
};

template <class Threads> class PollRoute {
 public:
  using State = PollRouteState;

  BL_DEVICE PollRoute(State* state, Threads threads) : state_(state), threads_(threads) {}

  // By any thread, before the first round's sends. Starts the load, and does not wait for it.
  BL_DEVICE void prepare() {
    if (threads_.rank() == 0) route_ = state_->probe.route();
  }

  // By every thread, before the first round's block barrier. An SM times its route only once in a
  // state's life.
  BL_DEVICE void share() {
    if (!has_l2_partitions || !in_first_warp(threads_)) return;
    const u32 lane = unhoisted(threads_.rank());
    // The whole warp probes, or ptxas would treat all later code as divergent.
    route_.bits = uniform(route_.bits);
    while (!route_.settled()) {
      const u32 line = unhoisted(sm_id()) % lines_per_page;
      route_ = state_->probe.refine(route_, quiet_page() + line * words_per_line + lane);
      route_.bits = uniform(route_.bits);
    }
    if (lane == 0) block_shared<Shared>().bits = route_.bits;
  }

  // By whole warps, between that barrier and the next. Returns a pause of so many sixteenths of a
  // round trip to the far partition, in cycles.
  BL_DEVICE u32 take(u32 sixteenths) {
    if constexpr (!has_l2_partitions) return 0;
    const L2Route route{block_shared<Shared>().bits};
    swaps_ = route.near_partition() + swaps_of(quiet_page());
    return route.far_cycles() * sixteenths / 16;
  }

  // After `take`, for a word of MirroredMemory in the same state, given by its copy in partition 0.
  BL_DEVICE u32 near_partition_of(const void* word) const {
    return (swaps_ + swaps_of(word)) % l2_partitions;
  }

 private:
  static constexpr u32 lines_per_page = l2_page_bytes / l2_line_bytes;
  static constexpr u32 words_per_line = l2_line_bytes / sizeof(u32);
  // Within 2 MiB on Hopper, each of these address bits swaps the partitions of a pair of pages.
  static constexpr u32 partition_bits = 1 << 13 | 1 << 16 | 1 << 17 | 1 << 19;
  struct Shared { u32 bits; };

  BL_DEVICE u32* quiet_page() const { return state_->quiet.template at<u32>(0); }
  BL_DEVICE static u32 swaps_of(const void* word) {
    return count_ones(u32(reinterpret_cast<u64>(word)) & partition_bits);
  }

  State* state_;
  Threads threads_;
  L2Route route_;
  u32 swaps_ = 0;
};

}  // namespace bl
