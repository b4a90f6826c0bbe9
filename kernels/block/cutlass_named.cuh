// summary: CUTLASS's NamedBarrier.
// type: bl::block::CutlassNamed
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 1..1024
// needs: cutlass
#pragma once

#include <cutlass/cutlass.h>
// The barriers' header relies on the one above.
#include <cutlass/arch/barrier.h>

#include "../support/group.cuh"

namespace bl::block {

class CutlassNamed {
 public:
  struct State {};

  BL_DEVICE CutlassNamed(State*, Group group) : barrier_(32 * group.warps(), group.index) {}

  BL_DEVICE void sync() { barrier_.sync(); }

 private:
  cutlass::arch::NamedBarrier barrier_;
};

}  // namespace bl::block
