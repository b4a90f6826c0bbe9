// Combining one partial result from each thread of a block, in a fixed order.
#pragma once

#include "../platform/pin.cuh"
#include "partials.cuh"

namespace bl {

// Blocks must be whole warps. `stage` tells apart folds that may be under way at once; two uses of
// one stage need a block barrier between them.
template <class Partial, int stage> class BlockFold {
 public:
  // By every thread, with a block barrier on both sides. Slots that no warp gives to stay neutral.
  BL_DEVICE void clear() const {
    if (block_threads() % warp_size() != 0) trap();
    if (warp_rank() == 0) *read_ = Partial::none();
  }

  // By whole warps. A block barrier comes next.
  BL_DEVICE void give(Partial mine) const {
    const Partial folded = mine.over_warp();
    if (leads_) *given_ = folded;
  }

  // By whole warps, after that barrier.
  BL_DEVICE Partial total() const {
    if (sizeof(Partial) > 4 || many_warps_) return Partial(*read_).over_warp();
    const Partial* p = all_->of_warp;  // two wide loads beat a warp instruction
    return ((p[0] + p[1]) + (p[2] + p[3])) + ((p[4] + p[5]) + (p[6] + p[7]));
  }

 private:
  struct alignas(16) Slots { Partial of_warp[64]; };

  Slots* all_ = pin_shared(&block_shared<Slots>());
  Partial* given_ = pin_shared(all_->of_warp + warp_rank());
  Partial* read_ = pin_shared(all_->of_warp + lane_rank());
  bool leads_ = pin(lane_rank() == 0), many_warps_ = shuffle(block_warps(), 0, warp_size()) > 8;
};

}  // namespace bl
