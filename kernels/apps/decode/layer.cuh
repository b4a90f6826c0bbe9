// One block's rows of a decode layer: y = W RMSNorm(x), in bfloat16. The norm's gains are folded
// into W, so that its scale can be applied last and x is read only once.
#pragma once

#include "../../platform/pin.cuh"
#include "../../support/lane_fold.cuh"
#include "weights.cuh"

namespace bl::apps {

template <class Weights> class DecodeLayer {
 public:
  using Vector = typename Weights::Vector;

  BL_DEVICE explicit DecodeLayer(Weights& weights) : weights_(weights) {}

  // Brings the next layer's first tile into registers.
  BL_DEVICE void load_weights() { weights_.load_next(tile_); }

  // Thread `row` calls `emit(row, y)`. The consumers must synchronise before the next layer.
  template <class Emit> BL_DEVICE void apply(const Widened<Vector>& x, Emit emit) {
    const float squares = add_over_lanes({dot(x, x)});
#pragma unroll 1
    for (u32 first = 0; first < rows; first += tile_rows) {
      float products[padded_rows] = {};
      BL_EACH(row, 0, tile_rows) products[row] = dot(tile_[row], x);
      if (first + tile_rows < rows) weights_.load_next(tile_);
      const float sum = add_over_lanes(products);
      if (holds_row_) row_sum_[first * warps] = sum;
    }
    if (thread_ % lanes == 0) *squares_sum_ = squares;
    Weights::Consumers::sync();
    if (thread_ >= rows) return;
    const float scale = rsqrtf(total(sums_[rows]) / Weights::width + epsilon);
    emit(thread_, BFloat16::round(total(sums_[thread_]) * scale));
  }

 private:
  static constexpr u32 rows = Weights::rows, tile_rows = Weights::tile_rows;
  static constexpr u32 warps = Weights::threads / lanes;
  static constexpr u32 padded_rows = power_of_two_from<tile_rows>, row_lanes = lanes / padded_rows;
  static constexpr float epsilon = 1e-6f;
  static_assert(rows <= Weights::threads, "a thread finishes each row");
  struct alignas(warps % 4 == 0 ? 16 : 4) WarpSums { float of_warp[warps]; };

  BL_DEVICE static float total(WarpSums sums) {
    Array<float, power_of_two_from<warps>> padded{};
    BL_EACH(warp, 0, warps) padded[warp] = sums.of_warp[warp];
    return fold_array<Plus>(padded);
  }

  Weights& weights_;
  typename Weights::Tile tile_;
  // The last entry is for x's squares. Pinned addresses are not computed again between layers.
  WarpSums* sums_ = pin_shared(block_shared<WarpSums[rows + 1]>());
  u32 thread_ = pin(threadIdx.x);
  bool holds_row_ = pin(thread_ % row_lanes == 0 && thread_ % lanes / row_lanes < tile_rows);
  float* row_sum_ = pin_shared(&sums_[thread_ % lanes / row_lanes].of_warp[thread_ / lanes]);
  float* squares_sum_ = pin_shared(&sums_[rows].of_warp[thread_ / lanes]);
};

}  // namespace bl::apps
