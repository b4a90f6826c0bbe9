// summary: The hardware barrier behind a fence for each block's own shared memory only.
// type: bl::cluster::Tuned
// orders: shared memory
// backends: cuda
// min_arch: sm_90
// participants: 2..16
#pragma once

#include "../platform/onchip.cuh"

namespace bl::cluster {

// Write your own block's shared memory, meet, then read any block's. It does not order global
// memory, nor writes into a peer's shared memory: use cluster/hardware for those.
// A peer may also overwrite what this block read before it arrived. PTX orders that only by a full
// release, so the quick path is taken only where its machine code has been tested to do the same.
struct Tuned {
  struct State {};

  BL_DEVICE explicit Tuned(State*) {}

  BL_DEVICE void arrive() {
    if constexpr (chip::acquire_fence_awaits_loads) {
      chip::fence_acquire_cluster_shared();  // reads of a peer end before it may overwrite them
      chip::fence_release_own_shared();  // the writes never leave the SM, so neither does the fence
      chip::cluster_arrive<Order::relaxed>();
    } else {
      chip::cluster_arrive<Order::release>();
    }
  }
  BL_DEVICE void wait() { chip::cluster_wait(); }
  BL_DEVICE void sync() { arrive(), wait(); }
};

}  // namespace bl::cluster
