// summary: One thread expects the tile's bytes and hands the copy engine one bulk copy.
// type: bl::pipeline::Bulk
// orders: its own payload
// backends: cuda
// min_arch: sm_90
// participants: 1..28
#pragma once

#include "../support/stage_ring.cuh"

namespace bl::pipeline {

template <u32 stages, u32 bytes> class Bulk : public StageRing<stages, bytes> {
  using Ring = StageRing<stages, bytes>;

 public:
  BL_DEVICE Bulk(typename Ring::State* state, u32 consumer_warps)
      : Ring(state, Constant<1>{}, consumer_warps) {}

  // If this kernel wrote `global`, it must have called chip::fence_async_proxy_global since.
  BL_DEVICE void push(const Vector* global) {
    if (!this->in_issuing_warp) return;
    Vector* tile = this->claim();
    if (chip::elect_one()) {
      // The copy's completion publishes the tile; this thread has written nothing to release.
      this->full().template arrive_expect_tx<Scope::block, Order::relaxed>(Constant<bytes>{});
      this->full().bulk_copy(tile, global, Constant<bytes>{});
    }
    this->advance();
  }

  BL_DEVICE void pop() {
    chip::fence_async_proxy();  // this thread's reads end before the next copy overwrites them
    Ring::pop();
  }
};

}  // namespace bl::pipeline
