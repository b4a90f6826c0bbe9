// Combining one partial result from each warp of a block, in a fixed order.
#pragma once

#include "../platform/pin.cuh"
#include "partials.cuh"

namespace bl {

// Blocks must be whole warps. `stage` tells apart folds that may be under way at once; two uses of
// one stage need a block barrier between them. A fold is quicker if at most 8 warps can give to it.
template <class Partial, int stage, u32 most_warps = 32> class BlockFold {
 public:
  // By every thread, with a block barrier on both sides. Slots that no warp gives to stay neutral.
  BL_DEVICE void clear() const {
    if (block_threads() % warp_size() != 0) trap();
    if (warp_rank() == 0) all_[lane_rank()] = Partial::none();
  }

  // By whole warps, each with its `over_warp()`. A block barrier comes next.
  BL_DEVICE void give(Partial of_warp) const {
    if (leads_) *given_ = of_warp;
  }

  // By whole warps, after that barrier. The first loads come before the branch that skips the work
  // of large blocks, so that their latency hides it.
  BL_DEVICE Partial total() const {
    if constexpr (is_float_sum) {
      Partial mine = *read_;
      if (warps_ > 8) mine = (mine + read_[8]) + (read_[16] + read_[24]);
      return mine.over_eight_lanes();
    } else {
      Partial p[8], rest = Partial::none();  // a few wide loads beat a warp instruction
      for (u32 i = 0; i < 8; ++i) p[i] = all_[i];
#pragma unroll 1  // runs at most once, but ptxas would predicate an `if`, and all would wait for it
      for (u32 first = 8; first < warps_; first += warp_size())
        rest = rest + (lane_rank() < first ? Partial::none() : *read_).over_warp();
      return (p[0] + p[1] + p[2]) + (p[3] + p[4] + p[5]) + (p[6] + p[7] + rest);
    }
  }

 private:
  static constexpr bool is_float_sum = sizeof(Partial) > sizeof(u64);
  struct alignas(16) Slots { Partial of_warp[64]; };

  Partial* all_ = pin_shared(&block_shared<Slots>())->of_warp;
  Partial* given_ = pin_shared(all_ + warp_rank());
  const Partial* read_ = pin_shared(all_ + (is_float_sum ? lane_rank() % 8 : lane_rank()));
  bool leads_ = pin(lane_rank() == 0);
  u32 warps_ = most_warps <= 8 ? most_warps : uniform(block_warps());
};

}  // namespace bl
