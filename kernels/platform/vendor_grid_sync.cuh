// The vendor's own grid barrier, this_grid().sync(). It needs a cooperative launch.
#pragma once

#if defined(__HIP__) || defined(__HIPCC_RTC__)
#include "platform.cuh"

// hipRTC has no cooperative-groups header. HIP's grid sync is this one call to its device library.
extern "C" __device__ __attribute__((convergent)) void __ockl_grid_sync();

namespace bl {
BL_DEVICE void vendor_grid_sync() { __ockl_grid_sync(); }
}  // namespace bl
#else
#include <cooperative_groups.h>

#include "platform.cuh"

namespace bl {
BL_DEVICE void vendor_grid_sync() { cooperative_groups::this_grid().sync(); }
}  // namespace bl
#endif
