// The CUDA back end: sm_75 and later, CUDA 12.8 and later.
#pragma once

#define BL_DEVICE __device__ __forceinline__

#include "memory.cuh"
#include "threads.cuh"
