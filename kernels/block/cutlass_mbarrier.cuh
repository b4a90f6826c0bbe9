// summary: CUTLASS's ClusterBarrier within one block: an mbarrier whose wait has no bound.
// type: bl::block::CutlassMbarrier
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 1..1024
// needs: cutlass
#pragma once

#include <cutlass/cutlass.h>
// The barriers' header relies on the one above.
#include <cutlass/arch/barrier.h>

#include "mbarrier.cuh"

namespace bl::block {

struct CutlassWait {
  BL_DEVICE static void wait(cutlass::arch::ClusterBarrier& barrier, u32 parity) {
    barrier.wait(parity);
  }
};

using CutlassMbarrier = Phased<cutlass::arch::ClusterBarrier, CutlassWait>;

}  // namespace bl::block
