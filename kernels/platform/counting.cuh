// Counting set bits, and the threads that reach a block barrier.
#pragma once

#include "platform.cuh"

namespace bl {

#if defined(__HIP__) || defined(__HIPCC_RTC__)
BL_DEVICE u32 count_ones(u32 bits) { return __builtin_popcount(bits); }
#else
#define BL_HAS_COUNTING_BARRIER
BL_DEVICE u32 count_ones(u32 bits) { return __popc(bits); }

// A block barrier that returns the number of threads that have not exited.
BL_DEVICE u32 sync_block_and_count() { return __syncthreads_count(true); }
#endif

}  // namespace bl
