// summary: The producers load each tile into registers, store it, and arrive.
// type: bl::pipeline::Stores
// orders: its own payload
// backends: cuda
// min_arch: sm_75
// participants: 1..28
#pragma once

#include "../support/stage_ring.cuh"

namespace bl::pipeline {

template <u32 stages, u32 bytes> class Stores : public StageRing<stages, bytes> {
  using Ring = StageRing<stages, bytes>;

 public:
  BL_DEVICE Stores(typename Ring::State* state, u32 consumer_warps)
      : Ring(state, Constant<producer_threads>{}, consumer_warps) {}

  // A thread cannot go on until its loads return, so only one tile is ever in flight.
  BL_DEVICE void push(const Vector* global) {
    this->copy_through_registers(this->claim(), global);
    this->full().arrive();
    this->advance();
  }
};

}  // namespace bl::pipeline
