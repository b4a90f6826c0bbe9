// What the compiler and the architecture offer.
#pragma once

// As in 1208 for CUDA 12.8. A compiler that does not say, such as Clang, counts as the oldest.
#ifdef __CUDACC_VER_MAJOR__
#define BL_CUDA_VERSION (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
#else
#define BL_CUDA_VERSION 1201
#endif

#if BL_CUDA_VERSION < 1201
#error "barrierlab's headers need CUDA 12.1 or later"
#endif

namespace bl {

// The architecture being compiled for, as in 90. nvcc's host pass runs nothing and lacks nothing.
#ifdef __CUDA_ARCH__
constexpr int sm = __CUDA_ARCH__ / 10;
#else
constexpr int sm = 1000;
#endif

// PTX ISA 8.6 added one-way fences, `sync_restrict` fences, relaxed mbarrier operations and bulk
// copies into `shared::cta`. The first public toolkit that has it is CUDA 12.8.
constexpr bool has_ptx_8_6 = BL_CUDA_VERSION >= 1208;

// Where this is false, an acquire or a release fence costs as much as a two-way fence.
constexpr bool has_one_way_fences = has_ptx_8_6 && sm >= 90;

}  // namespace bl
