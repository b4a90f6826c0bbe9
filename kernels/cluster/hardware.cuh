// summary: The hardware cluster barrier, with a release of all memory and a split arrive and wait.
// type: bl::cluster::Hardware
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 2..16
#pragma once

#include "../platform/onchip.cuh"

namespace bl::cluster {

struct Hardware {
  struct State {};

  BL_DEVICE explicit Hardware(State*) {}

  // Peers are other SMs, so releasing global memory to them means a round trip to the L2.
  BL_DEVICE void arrive() { chip::cluster_arrive<Order::release>(); }
  BL_DEVICE void wait() { chip::cluster_wait(); }
  BL_DEVICE void sync() { arrive(), wait(); }
};

}  // namespace bl::cluster
