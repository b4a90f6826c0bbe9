// Named barriers, mbarriers, clusters and asynchronous copies: one instruction a function, in
// bl::chip, with no check of values. Kernels use them through support/, which validates.
#pragma once

#include "platform.cuh"

#if defined(__HIP__) || defined(__HIPCC_RTC__)
#error "AMD cards have no named barriers, mbarriers or clusters: use block/software.cuh"
#else
#include "cuda/cluster.cuh"
#include "cuda/copy.cuh"
#include "cuda/mbarrier.cuh"
#include "cuda/named_barrier.cuh"
#endif

namespace bl::chip {

// Tells ptxas how often the code here runs, so that it lays the common path out straight.
template <u32 times> BL_DEVICE void hint_frequency() {
#if defined(__CUDA_ARCH__) && __CUDACC_VER_MAJOR__ >= 13
  asm volatile(".pragma \"frequency %0\";" ::"n"(times));
#endif
}

}  // namespace bl::chip
