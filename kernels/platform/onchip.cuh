// Named barriers, mbarriers, clusters and asynchronous copies: one instruction a function, in
// bl::chip, with no check of values. Kernels use them through support/, which validates.
#pragma once

#include "platform.cuh"

#if defined(BL_HOST)
#include "host/onchip.cuh"
#elif defined(__HIP__) || defined(__HIPCC_RTC__)
#error "AMD cards have no named barriers, mbarriers or clusters: use block/software.cuh"
#else
#include "cuda/cluster.cuh"
#include "cuda/copy.cuh"
#include "cuda/mbarrier.cuh"
#include "cuda/named_barrier.cuh"
#endif
