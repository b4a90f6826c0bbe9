// summary: A count and a phase bit in one shared word, with one arrival per warp.
// type: bl::block::Software
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include "../support/group.cuh"
#include "../support/software_mbarrier.cuh"

namespace bl::block {

class Software {
 public:
  using State = SoftwareMbarrier;

  BL_DEVICE Software(State* state, Group group) : barrier_(*state), lanes_(group.lanes()) {
    BL_REQUIRE(group.rank % warp_size() == lane_rank(),
               "a group must begin at a warp's first lane");
    sync_block();  // nobody still polls the word for an earlier object
    if (group.rank == 0) barrier_.init(group.warps());
    sync_block();  // nobody arrives on a barrier that is not there yet
  }

  Software(const Software&) = delete;  // a copy would keep a phase of its own

  BL_DEVICE void arrive() {
    sync_warp(lanes_);  // lane 0 speaks for the warp only once all of it has written
    if (lane_rank() == 0) barrier_.arrive();
  }

  BL_DEVICE void wait() {
    barrier_.wait(parity_);
    parity_ ^= 1;
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  SoftwareMbarrier& barrier_;
  u32 lanes_;
  u32 parity_ = 0;
};

}  // namespace bl::block
