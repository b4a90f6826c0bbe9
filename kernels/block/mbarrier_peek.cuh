// summary: The mbarrier, peeking once and waiting only if the phase has not ended.
// type: bl::block::Peek
// orders: all memory
// backends: cuda
// min_arch: sm_80
// participants: 1..1024
#pragma once

#include "mbarrier.cuh"

namespace bl::block {

struct ByPeekingFirst {
  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) {
    if (!barrier.peek(parity)) barrier.wait(parity);
  }
};

using Peek = Phased<Mbarrier, ByPeekingFirst>;

}  // namespace bl::block
