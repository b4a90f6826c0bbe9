// summary: Each block arrives once on an mbarrier in every block, with no fence.
// type: bl::cluster::Unordered
// orders: nothing
// backends: cuda
// min_arch: sm_90
// participants: 2..16
#pragma once

#include "../support/all_to_all.cuh"

namespace bl::cluster {

struct RelaxedArrivals {
  using Barrier = Mbarrier;

  BL_DEVICE static u32 arrivals() { return chip::cluster_blocks(); }

  BL_DEVICE static void send(Mbarrier& barrier) {
    sync_block();  // a thread speaks for the block only once all of it is here
    for_my_peers(thread_rank(), block_threads(), [&](RankInCluster rank) {
      barrier.peer(rank).arrive<Scope::cluster, Order::relaxed>();
    });
  }

  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) {
    barrier.wait<Scope::cluster, Order::relaxed>(parity);
  }
};

using Unordered = AllToAll<RelaxedArrivals>;

}  // namespace bl::cluster
