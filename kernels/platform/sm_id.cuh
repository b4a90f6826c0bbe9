// Which SM runs the caller. A block can move to another when it is preempted, so use this as a
// hint for speed and never for correctness.
#pragma once

#include "platform.cuh"

namespace bl {

#if defined(__HIP__) || defined(__HIPCC_RTC__)
// AMD's L2 caches do not divide addresses between them as NVIDIA's partitions do.
constexpr u32 l2_partitions = 1;
#else
constexpr u32 l2_partitions = 2;
#endif

BL_DEVICE u32 sm_id() {
  u32 id = 0;
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
#endif
  return id;
}

// The same as `lane_rank`, but read anew at each call, so that rare code holds no register for it.
BL_DEVICE u32 lane_id() {
  u32 id = lane_rank();
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(id));
#endif
  return id;
}

}  // namespace bl
