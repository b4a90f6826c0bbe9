// Weights that bulk copies bring into a ring in dynamic shared memory, from sm_90. They keep coming
// while the block waits, and neither a poll nor a fence has to wait for them.
#pragma once

#include "../../pipeline/bulk.cuh"
#include "../../support/warp_groups.cuh"
#include "weights.cuh"

namespace bl::apps {

// A ring in which one thread may be both producer and consumer, so it keeps a place for each.
template <u32 stages, u32 bytes> class TwoEndedRing : public pipeline::Bulk<stages, bytes> {
  using Ring = pipeline::Bulk<stages, bytes>;

 public:
  BL_DEVICE explicit TwoEndedRing(u32 consumer_warps)
      : Ring(reinterpret_cast<typename Ring::State*>(dynamic_shared()), consumer_warps) {}

  // The warp leaves the wait together, or ptxas would treat all later code as divergent.
  BL_DEVICE const BFloat16* front() {
    for (Poll poll; !warp_all(this->full().try_wait(this->parity));) poll.again(this->parity, 0);
    return reinterpret_cast<const BFloat16*>(this->tile());
  }

  BL_DEVICE void push(const void* global) {
    swap_places();
    Ring::push(static_cast<const Vector*>(global));
    swap_places();
  }

 private:
  BL_DEVICE void swap_places() {
    const Place current{this->stage, this->parity};
    this->stage = other_.stage;
    this->parity = other_.parity;
    other_ = current;
  }

  struct Place { u32 stage, parity; } other_{};
};

// With `has_producer`, one more warp issues the copies, which grid.sync does not allow. Otherwise a
// consumer warp refills each stage as it is freed.
template <class Tiles, u32 stage_rows, u32 stages, bool has_producer>
class StagedWeights : public Tiles {
  static_assert(Tiles::threads % producer_threads == 0, "the ring's producer starts a warpgroup");

 public:
  using Consumers = If<has_producer, NamedBarrierGroup<Tiles::threads>, BlockOf<Tiles::threads>>;

  BL_DEVICE StagedWeights(const Chain& chain, u32 first_layer, u32 end_layer)
      : chain_(chain), row_(first_layer * Tiles::rows), end_row_(end_layer * Tiles::rows) {
    if (!has_producer && copies_) BL_EACH(stage, 0, stages) refill();
  }

  // The producer warp copies all the layers here, and then returns true.
  BL_DEVICE bool run_producer() {
    const bool is_producer = has_producer && copies_;
    while (is_producer && row_ < end_row_) refill();
    return is_producer;
  }

  BL_DEVICE void load_next(typename Tiles::Tile& tile) {
    BL_EACH(stage, 0, Tiles::tile_rows / stage_rows) {
      if (holds_stage_) free_stage();
      const BFloat16* rows = ring_.front();
      BL_EACH(r, 0, stage_rows)
        tile[stage * stage_rows + r] = Tiles::keep(Tiles::Vector::load(rows + r * Tiles::width));
      // Put off to the next tile, a refill need not wait for the other warps' loads.
      holds_stage_ = !has_producer && stage_rows == Tiles::tile_rows && stages > 1;
      if (!holds_stage_) free_stage();
    }
  }

 private:
  static constexpr u32 first_copier = Tiles::threads - (has_producer ? 0 : producer_threads);

  BL_DEVICE void free_stage() {
    ring_.pop();
    if (!has_producer && copies_) refill();
  }

  BL_DEVICE void refill() {
    if (row_ == end_row_) return;
    ring_.push(Tiles::address(chain_, row_));
    row_ += stage_rows;
  }

  TwoEndedRing<stages, stage_rows * Tiles::row_bytes> ring_{Tiles::threads / lanes};
  const Chain& chain_;
  const bool copies_ = uniform_warp_rank() == first_copier / lanes;
  u32 row_, end_row_;
  bool holds_stage_ = false;
};

}  // namespace bl::apps
