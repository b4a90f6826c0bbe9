// Threads, scoped memory operations, fences, clocks and the bounded poll, for the back end in use.
#pragma once

#if defined(__HIP__) || defined(__HIPCC_RTC__)
#include "hip/core.cuh"
#else
#include "cuda/core.cuh"
#endif

#include "poll.cuh"

// The architecture, such as 900, wherever inline PTX may be used, and otherwise 0.
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
#define BL_PTX __CUDA_ARCH__
#else
#define BL_PTX 0
#endif

namespace bl {

BL_DEVICE u32 lane_rank() { return thread_rank() % warp_size(); }
BL_DEVICE u32 warp_rank() { return thread_rank() / warp_size(); }
BL_DEVICE u32 block_warps() { return (block_threads() + warp_size() - 1) / warp_size(); }

// By a whole warp. Through the shuffle, the compiler knows that a branch on it never splits a warp.
BL_DEVICE u32 uniform(u32 value) { return shuffle(value, 0, warp_size()); }
BL_DEVICE u32 uniform_warp_rank() { return uniform(warp_rank()); }

// A relaxed load of each word. A back end may have a quicker form for some lengths.
template <Scope scope, class Word, u32 count>
BL_DEVICE void load_words(const Word* words, Word (&seen)[count]) {
  for (u32 w = 0; w < count; ++w) seen[w] = load<scope>(words + w);
}

// A relaxed store of each word, likewise.
template <Scope scope, u32 count>
BL_DEVICE void store_words(u64* words, const u64 (&values)[count]) {
  for (u32 w = 0; w < count; ++w) store<scope>(words + w, values[w]);
}

template <class T> BL_DEVICE T least(T a, Same<T> b) { return b < a ? b : a; }
template <class T> BL_DEVICE T most(T a, Same<T> b) { return a < b ? b : a; }

template <class To, class From> BL_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast needs types of one size");
  To to;
  copy_bytes(&to, &from, sizeof to);
  return to;
}

}  // namespace bl
