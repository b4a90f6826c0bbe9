// summary: The mbarrier, spinning on test_wait, which never blocks.
// type: bl::block::Spin
// orders: all memory
// backends: cuda
// min_arch: sm_80
// participants: 1..1024
#pragma once

#include "mbarrier.cuh"

namespace bl::block {

struct BySpinning {
  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) { barrier.spin(parity); }
};

using Spin = Phased<Mbarrier, BySpinning>;

}  // namespace bl::block
