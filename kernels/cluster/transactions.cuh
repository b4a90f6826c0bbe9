// summary: Each block expects a transaction byte from every block, behind a shared-memory fence.
// type: bl::cluster::Transactions
// orders: shared memory
// backends: cuda host
// min_arch: sm_90
// participants: 2..16
#pragma once

#include "../support/all_to_all.cuh"

namespace bl::cluster {

// Orders what cluster/tuned does: a block's writes to its own shared memory.
struct ByteSignals {
  using Barrier = Mbarrier;

  BL_DEVICE static u32 arrivals() { return 1; }

  BL_DEVICE static void send(Mbarrier& barrier) {
    chip::fence_acquire_cluster_shared();  // reads of a peer end before it may overwrite them
    sync_block();  // a thread speaks for the block only once all of it has written
    // Early bytes wait as a negative count; this one arrival keeps the phase open for them.
    if (thread_rank() == 0)
      barrier.arrive_expect_tx<Scope::block, Order::relaxed>(chip::cluster_blocks());
    for_my_peers(thread_rank(), block_threads(), [&](RankInCluster rank) {
      chip::fence_release_own_shared();  // the block's writes can be read before its byte lands
      barrier.peer(rank).complete_tx(Constant<1>{});
    });
  }

  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) {
    barrier.wait<Scope::cluster, Order::relaxed>(parity);
    chip::fence_acquire_cluster_shared();  // later reads of any block come after the signals
  }
};

using Transactions = AllToAll<ByteSignals>;

}  // namespace bl::cluster
