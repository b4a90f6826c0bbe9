// Kernels that leave a read's result unused until after the next signal, so that only a fence can
// make the thread wait for it. The test reads their machine code.
#pragma once

#include "cluster/transactions.cuh"
#include "cluster/tuned.cuh"
#include "pipeline/bulk.cuh"
#include "pipeline/bulk_peer.cuh"

template <class Barrier> __device__ void read_a_peer(bl::u32* data) {
  __shared__ bl::u32 words[32];
  Barrier barrier(&bl::block_shared<typename Barrier::State>());
  words[threadIdx.x] = data[0];
  barrier.sync();
  const bl::u32 seen = *bl::chip::peer_pointer(&words[threadIdx.x], 1);
  barrier.sync();
  data[1] = seen;
}

template <class Ring> __device__ void read_a_tile(bl::u32* data) {
  Ring ring(&bl::block_shared<typename Ring::State>(), 1);
  const bl::u32 seen = ring.front()[threadIdx.x].words[0];
  ring.pop();
  data[0] = seen;
}

// What cluster/tuned would be without its acquire fence.
struct ReleaseOnly : bl::cluster::Tuned {
  using Tuned::Tuned;
  __device__ void sync() {
    bl::chip::fence_release_own_shared();
    bl::chip::cluster_arrive<bl::Order::relaxed>();
    wait();
  }
};

#define KERNEL(name, ...) \
  extern "C" __global__ void __cluster_dims__(2) name(bl::u32* data) { __VA_ARGS__(data); }

KERNEL(tuned, read_a_peer<bl::cluster::Tuned>)
KERNEL(transactions, read_a_peer<bl::cluster::Transactions>)
KERNEL(release_only, read_a_peer<ReleaseOnly>)
KERNEL(bulk, read_a_tile<bl::pipeline::Bulk<2, 512>>)
KERNEL(bulk_peer, read_a_tile<bl::pipeline::BulkPeer<2, 2, 512>>)
