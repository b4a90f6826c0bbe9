// Threads, scoped memory operations, fences, clocks and the bounded poll, for the back end in use.
#pragma once

#if defined(BL_HOST)
#include "host/core.cuh"
#elif defined(__HIP__) || defined(__HIPCC_RTC__)
#include "hip/core.cuh"
#else
#include "cuda/core.cuh"
#endif

#include "poll.cuh"

namespace bl {

BL_DEVICE u32 lane_rank() { return thread_rank() % warp_size(); }
BL_DEVICE u32 warp_rank() { return thread_rank() / warp_size(); }
BL_DEVICE u32 block_warps() { return (block_threads() + warp_size() - 1) / warp_size(); }

// By a whole warp. Through the shuffle, the compiler knows that a branch on it never splits a warp.
BL_DEVICE u32 uniform_warp_rank() { return shuffle(warp_rank(), 0, warp_size()); }

template <class T> BL_DEVICE T least(T a, Same<T> b) { return b < a ? b : a; }
template <class T> BL_DEVICE T most(T a, Same<T> b) { return a < b ? b : a; }

template <class To, class From> BL_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast needs types of one size");
  To to;
  copy_bytes(&to, &from, sizeof to);
  return to;
}

}  // namespace bl
