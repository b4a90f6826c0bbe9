// summary: The recommended grid barrier: one fence, then counters mirrored in both L2 partitions.
// type: bl::grid::Tuned
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "../support/mirrored_tallies.cuh"

namespace bl::grid {

template <bool orders_memory, class Layout, class Threads = WholeBlock, class Blocks = WholeGrid>
class MirroredBarrier {
 public:
  using State = TallyPages;
  static constexpr u32 max_blocks = tally::max_members;

  // Touches no memory, so it may run while an earlier kernel still uses the state.
  BL_DEVICE explicit MirroredBarrier(State* state, Threads threads = {}, Blocks blocks = {})
      : threads_(threads),
        tallies_(state, blocks.rank(), blocks.size()),
        signals_(in_first_warp(threads) && blocks.size() > 1) {}
  MirroredBarrier(const MirroredBarrier&) = delete;  // a copy would count rounds of its own

  BL_DEVICE void arrive() { signal(false); }

  BL_DEVICE void wait() {
    if (signals_) tallies_.template wait<poll_order>();
    threads_.sync();
  }

  BL_DEVICE void sync() {
    signal(true);
    wait();
  }

 private:
  // Later reads must skip lines that were cached before the round.
  static constexpr Order poll_order = orders_memory ? Order::acquire : Order::relaxed;

  BL_DEVICE void signal(bool waits_next) {
    // ptxas would wait for the loads above a two-way fence, if they stood just before it.
    if (!has_one_way_fences && signals_) tallies_.load_round();
    threads_.sync();  // one warp signals for the block, once all of it has written
    if (!signals_) return;
    if (has_one_way_fences) tallies_.load_round();
    if (orders_memory) fence<Scope::device, Order::release>();  // writes land before the arrival
    tallies_.arrive(waits_next);
  }

  Threads threads_;
  MirroredTallies<Layout, orders_memory> tallies_;
  bool signals_;
};

// Fences spread the arrivals out in time, so one counter serves more blocks than it would without.
template <class Threads = WholeBlock, class Blocks = WholeGrid>
using TunedFor = MirroredBarrier<true, ShardLayout<350>, Threads, Blocks>;

using Tuned = TunedFor<>;

}  // namespace bl::grid
