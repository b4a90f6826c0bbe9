// summary: NVIDIA's cooperative groups: this_cluster().sync().
// type: bl::cluster::Cooperative
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 2..16
#pragma once

#include <cooperative_groups.h>

#include "../platform/platform.cuh"

namespace bl::cluster {

struct Cooperative {
  struct State {};

  BL_DEVICE explicit Cooperative(State*) {}

  BL_DEVICE void arrive() { cooperative_groups::this_cluster().barrier_arrive(); }
  BL_DEVICE void wait() { cooperative_groups::this_cluster().barrier_wait(); }
  BL_DEVICE void sync() { cooperative_groups::this_cluster().sync(); }
};

}  // namespace bl::cluster
