// summary: Wrong byte count: the producer expects fewer bytes than it copies.
// family: pipeline
// min_arch: sm_90
// participants: 1..28
#include "support/stage_ring.cuh"

template <bl::u32 stages, bl::u32 bytes> struct Barrier : bl::StageRing<stages, bytes> {
  using Ring = bl::StageRing<stages, bytes>;

  BL_DEVICE Barrier(typename Ring::State* state, bl::u32 consumer_warps)
      : Ring(state, bl::constant<1>, consumer_warps) {}

  BL_DEVICE void push(const bl::Vector* global) {
    if (bl::producer_rank() != 0) return;
    bl::Vector* tile = this->claim();
    this->full().arrive_expect_tx(bl::constant<bytes / 2>);
    this->full().bulk_copy(tile, global, bl::constant<bytes>);
    this->advance();
  }
};
