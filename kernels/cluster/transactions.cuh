// summary: Each block expects a transaction byte from every block, behind a shared-memory fence.
// type: bl::cluster::Transactions
// orders: shared memory
// backends: cuda
// min_arch: sm_90
// participants: 2..16
#pragma once

#include "../support/all_to_all.cuh"

namespace bl::cluster {

// Orders what cluster/tuned does, and like it takes the full release on an untested compiler.
struct ByteSignals {
  using Barrier = Mbarrier;

  BL_DEVICE static u32 arrivals() { return 1; }

  BL_DEVICE static void send(Mbarrier& barrier) {
    // Reads of a peer end before it may overwrite them.
    if constexpr (chip::acquire_fence_awaits_loads) chip::fence_acquire_cluster_shared();
    sync_block();  // a thread speaks for the block only once all of it has written
    // Early bytes wait as a negative count; this one arrival keeps the phase open for them.
    if (thread_rank() == 0)
      barrier.arrive_expect_tx<Scope::block, Order::relaxed>(chip::cluster_blocks());
    for_my_peers(thread_rank(), block_threads(), [&](RankInCluster rank) {
      // The block's writes can be read before its byte lands.
      if constexpr (chip::acquire_fence_awaits_loads) chip::fence_release_own_shared();
      else fence<Scope::cluster, Order::release>();
      barrier.peer(rank).complete_tx(Constant<1>{});
    });
  }

  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) {
    barrier.wait<Scope::cluster, Order::relaxed>(parity);
    // Later reads of any block come after the signals. Before PTX ISA 8.6 the wait has acquired.
    if constexpr (has_ptx_8_6) chip::fence_acquire_cluster_shared();
  }
};

using Transactions = AllToAll<ByteSignals>;

}  // namespace bl::cluster
