// summary: __syncthreads(): the whole block meets, whatever its groups.
// type: bl::block::Syncthreads
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../support/group.cuh"

namespace bl::block {

struct Syncthreads {
  struct State {};

  BL_DEVICE Syncthreads(State*, Group) {}

  BL_DEVICE void sync() { sync_block(); }
};

}  // namespace bl::block
