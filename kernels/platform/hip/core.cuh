// The HIP back end. Its files have the names and meanings of those in cuda/.
#pragma once

#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif

#define BL_DEVICE __device__ inline __attribute__((always_inline))

#include "memory.cuh"
#include "threads.cuh"
