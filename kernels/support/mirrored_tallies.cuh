// The counters of a grid barrier, as a block's first warp sees them. tally.cuh has their format.
//
// Every counter stands in both L2 partitions: a block adds to both, and polls the near one. In a
// large grid it adds to every copy of its own shard, and polls one copy of every shard, a lane for
// each. Lane 0 polls the block's own shard.
#pragma once

#include "../platform/pin.cuh"
#include "participants.cuh"
#include "shard_layout.cuh"
#include "tally.cuh"

namespace bl {

// A page for each counter, because one page reaches only a few of the L2's slices.
using TallyPages = MirroredMemory<11 * l2_page_bytes>;

template <class Layout, bool fenced> class MirroredTallies {
 public:
  BL_DEVICE MirroredTallies(TallyPages* pages, u32 block, u32 blocks) : layout_{blocks} {
    u32 page = unsharded_page, share = tally::share(block, blocks);
    if (layout_.sharded()) {
      const u32 bits = layout_.copied() ? 2 : 1, shards = 1 << bits, member = block >> bits;
      share = tally::share(member, ((blocks - block % shards - 1) >> bits) + 1);
      page = (block + lane_rank()) % shards * 2;
      page += layout_.copied() ? member % 2 : first_page_of_two_shards;
    }
    near_ = pages->at<u32>(0) + page * tally_stride;
    share_ = pin(lane_rank() == 0 ? share : 0);
  }

  // Starts to read the round. Before a release fence that is free, since the loads travel with it,
  // so it is done every time. Otherwise it may cost a round trip, so later rounds are counted.
  BL_DEVICE void load_round() {
    if (!reads_round()) return;
    // The loads must end before the arrival can end the round. A fence sees to that, or they do.
    constexpr Order order = fenced ? Order::relaxed : Order::acquire;
    goal_ = load<Scope::device, poll_load_order<order>>(near_);
    if constexpr (l2_partitions == 2)
      far_goal_ = load<Scope::device, poll_load_order<order>>(in_other_partition(near_));
    finish_poll<Scope::device, order>();
  }

  // A poll that leaves before the arrivals have landed costs a round trip, and slows them. So if
  // the caller polls next, it pauses first, unless finding the near partition has taken that long.
  BL_DEVICE void arrive(bool polls_next) {
    add_to_both(near_);
    if (layout_.copied()) add_to_both(on_page(page() ^ 1));
    if (reads_round()) goal_ = start_of_round();
    if (needs_partition_) find_near_partition();
    else if (polls_next && layout_.pause_eighths() != 0) pause();
    goal_ += tally::round;
    if (warp_all(probes_are_due(), warp_size())) needs_partition_ = true;
  }

  template <Order order> BL_DEVICE void wait() {
    if (layout_.sharded()) wait_for_shards<order>();
    else warp_wait_until<Scope::device, order>(near_, Reached{}, goal_);
  }

 private:
  // Page n has its counter on line n, then lines to probe, then what the probes found. A shard's
  // two copies are on neighbouring pages.
  static constexpr u32 line_words = l2_line_bytes / sizeof(u32);
  static constexpr u32 tally_stride = TallyPages::pair_bytes / sizeof(u32) + line_words;
  static constexpr u32 probe_lines = 8, max_shards = 4;
  // Each layout has pages of its own, so that launches of any size can share a state.
  static constexpr u32 first_page_of_two_shards = 8, unsharded_page = 9;
  static constexpr u32 rounds_between_probes = 1024;

  // Reading the page from the address spares registers.
  BL_DEVICE u32 page() const { return u32(reinterpret_cast<u64>(near_)) / l2_line_bytes % 16; }
  BL_DEVICE u32* on_page(u32 other) const {
    return near_ + i32(other - page()) * i32(tally_stride);
  }
  BL_DEVICE u32* line_after_tally(u32 line) const {
    return in_first_partition(near_) + (1 + line) * line_words;
  }
  BL_DEVICE L2PartitionProbe& probe() const {
    return *reinterpret_cast<L2PartitionProbe*>(line_after_tally(probe_lines));
  }

  BL_DEVICE void add_to_both(u32* tally) const {
    if (share_ == 0) return;
    if (l2_partitions == 2) add<Scope::device>(in_other_partition(tally), share_);
    add<Scope::device>(tally, share_);
  }

  // Unlike `spin_for`, this lets the compiler see that the warp stays converged.
  BL_DEVICE void pause() const {
    for (const u32 start = cycles(); !warp_all(cycles() - start >= pause_cycles_, warp_size());) {}
  }

  // Rare probes correct a near partition that was timed beside heavy traffic.
  BL_DEVICE bool probes_are_due() const {
    return l2_partitions == 2 && goal_ / tally::round % rounds_between_probes < max_shards;
  }

  BL_DEVICE bool reads_round() const { return (fenced && has_one_way_fences) || needs_partition_; }

  // The round cannot end without this block, and at least one partition's counter has ended the
  // round before. So the later of the two names the current round.
  BL_DEVICE u32 start_of_round() const {
    const bool far_is_ahead = l2_partitions == 2 && Reached{}(far_goal_, goal_);
    return uniform(tally::round_start(far_is_ahead ? far_goal_ : goal_));
  }

  // Runs while no poll could succeed yet.
  BL_DEVICE void find_near_partition() {
    L2Route route = probe().route();
    if (!route.settled() || probes_are_due()) route = refined(route);
    near_ = in_partition(in_first_partition(near_), route.near_partition());
    pause_cycles_ = route.far_cycles() * layout_.pause_eighths() / 8;
    needs_partition_ = !warp_all(route.settled(), warp_size());
  }

  // Shards take turns, because a warp's lanes cannot be timed apart. So do SMs, and few lanes take
  // part, because probes that queue for one line would time the queue.
  BL_DEVICE L2Route refined(L2Route route) const {
    const u32 sm = sm_id(), lane = lane_id();
    if (lane >= max_shards || (goal_ / tally::round + sm - page() / 2) % max_shards != 0)
      return route;
    return probe().refine(route, line_after_tally(sm / max_shards % probe_lines) + lane);
  }

  // A poll takes as long as the slowest word that it asks for, so where fences make shards end at
  // different times, a lane that is done asks no more. A warp with too few lanes, in a tiny block
  // or after an early return, visits each shard in turn, and ends at its own again.
  template <Order order> BL_DEVICE void wait_for_shards() {
    for (u32 visits = has_lanes(max_shards) ? 0 : max_shards;; --visits) {
      if (fenced) lanes_wait_until<Scope::device, order>(near_, Reached{}, goal_);
      else warp_wait_until<Scope::device, order>(near_, Reached{}, goal_);
      if (visits == 0) return;
      const bool flips_high_bit = visits % 2 == 1 && layout_.copied();
      near_ = on_page(page() ^ (flips_high_bit ? 4 : 2));
    }
  }

  Layout layout_;
  u32* near_;  // the tally that this lane polls
  u32 share_;  // 0 except in lane 0
  u32 goal_ = 0, far_goal_ = 0;  // `load_round` loads both, and `arrive` keeps the later
  u32 pause_cycles_ = 0;
  bool needs_partition_ = true;
};

}  // namespace bl
