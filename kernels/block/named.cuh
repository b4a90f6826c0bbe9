// summary: A hardware named barrier for each group of warps.
// type: bl::block::Named
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../support/group.cuh"
#include "../support/named_barrier.cuh"

namespace bl::block {

class Named {
 public:
  struct State {};

  // The hardware counts a partial warp as a whole one.
  BL_DEVICE Named(State*, Group group) : barrier_(UserId(group.index), 32 * group.warps()) {}

  BL_DEVICE void sync() { barrier_.sync(); }

 private:
  NamedBarrier barrier_;
};

}  // namespace bl::block
