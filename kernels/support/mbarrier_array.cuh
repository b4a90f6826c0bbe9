// An indexed array of barriers in shared memory, on any NVIDIA card. Below sm_80 they are the
// software kind, which has only init, arrive, peek and wait.
#pragma once

#include "mbarrier.cuh"
#include "software_mbarrier.cuh"

namespace bl {

template <bool in_hardware> struct BestMbarrier { using type = Mbarrier; };
template <> struct BestMbarrier<false> { using type = SoftwareMbarrier; };

template <u32 size> class MbarrierArray {
 public:
  using Barrier = typename BestMbarrier<(sm >= 80)>::type;

  // By one thread.
  BL_DEVICE void init(ArrivalCount count) {
    for (Barrier& barrier : barriers_) barrier.init(count);
  }

  BL_DEVICE Barrier& operator[](u32 index) { return barriers_[index]; }
  template <u32 index> BL_DEVICE Barrier& operator[](Constant<index>) {
    static_assert(index < size, "a barrier's index must be below the array's size");
    return barriers_[index];
  }

 private:
  Barrier barriers_[size];
};

}  // namespace bl
