// summary: cluster/unordered on CUTLASS's ClusterBarrier, which orders nothing between blocks.
// type: bl::cluster::Cutlass
// orders: nothing
// backends: cuda
// min_arch: sm_90
// participants: 2..16
// needs: cutlass
#pragma once

#include <cutlass/cutlass.h>
// The barriers' header relies on the one above.
#include <cutlass/arch/barrier.h>

#include "../support/all_to_all.cuh"

namespace bl::cluster {

struct CutlassArrivals {
  using Barrier = cutlass::arch::ClusterBarrier;

  BL_DEVICE static u32 arrivals() { return chip::cluster_blocks(); }

  BL_DEVICE static void send(Barrier& barrier) {
    sync_block();
    for_my_peers(thread_rank(), block_threads(),
                 [&](RankInCluster rank) { barrier.arrive(rank.value); });
  }

  BL_DEVICE static void wait(Barrier& barrier, u32 parity) { barrier.wait(parity); }
};

using Cutlass = AllToAll<CutlassArrivals>;

}  // namespace bl::cluster
