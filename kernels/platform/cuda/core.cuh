// The CUDA back end: sm_75 and later, CUDA 12.1 and later.
#pragma once

#include "version.cuh"

#define BL_DEVICE __device__ __forceinline__

#include "memory.cuh"
#include "threads.cuh"
