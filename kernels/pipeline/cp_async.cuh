// summary: The producers issue cp.async copies, whose completion is their arrival.
// type: bl::pipeline::CpAsync
// orders: its own payload
// backends: cuda
// min_arch: sm_80
// participants: 1..28
#pragma once

#include "../support/stage_ring.cuh"

namespace bl::pipeline {

template <u32 stages, u32 bytes> class CpAsync : public StageRing<stages, bytes> {
  using Ring = StageRing<stages, bytes>;

 public:
  BL_DEVICE CpAsync(typename Ring::State* state, u32 consumer_warps)
      : Ring(state, Constant<producer_threads>{}, consumer_warps) {}

  BL_DEVICE void push(const Vector* global) {
    Vector* tile = this->claim();
    this->for_my_vectors([&](u32 i) { chip::cp_async_16(tile + i, global + i); });
    this->full().arrive_after_copies();
    this->advance();
  }

  // A thread must outlive its copies, and the last tiles are popped only after they have landed.
  BL_DEVICE void drain() {
    constexpr Order weakest = sm >= 90 ? Order::relaxed : Order::acquire;
    for (u32 i = 0; i < stages; ++i, this->advance())
      this->empty().template wait<Scope::block, weakest>(this->parity ^ 1);
  }
};

}  // namespace bl::pipeline
