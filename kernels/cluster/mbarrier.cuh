// summary: Each warp arrives, with its count of threads, on an mbarrier in every block.
// type: bl::cluster::RemoteArrivals
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 2..16
#pragma once

#include "../support/all_to_all.cuh"

namespace bl::cluster {

struct WarpArrivals {
  using Barrier = Mbarrier;

  BL_DEVICE static u32 arrivals() { return chip::cluster_blocks() * block_threads(); }

  BL_DEVICE static void send(Mbarrier& barrier) {
    const u32 lanes = whole_block().lanes();
    sync_warp(lanes);  // a lane speaks for the warp only once all of it has written
    for_my_peers(lane_rank(), lanes, [&](RankInCluster rank) {
      barrier.peer(rank).arrive<Scope::cluster, Order::release>(lanes);
    });
  }

  // The default scope, even for a barrier that peers signal, would be this block alone.
  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) {
    barrier.wait<Scope::cluster, Order::acquire>(parity);
  }
};

using RemoteArrivals = AllToAll<WarpArrivals>;

}  // namespace bl::cluster
