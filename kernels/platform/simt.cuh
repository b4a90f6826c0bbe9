// What CUDA and HIP spell alike. Blocks and grids may have one, two or three dimensions.
#pragma once

namespace bl {

BL_DEVICE u32 thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
BL_DEVICE u32 block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
BL_DEVICE u32 block_rank() {
  return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}
BL_DEVICE u32 grid_blocks() { return gridDim.x * gridDim.y * gridDim.z; }

// A barrier for all threads of the block, which orders memory among them.
BL_DEVICE void sync_block() { __syncthreads(); }

// The block's one uninitialised T in shared memory.
template <class T> BL_DEVICE T& block_shared() {
  alignas(T) __shared__ unsigned char storage[sizeof(T)];
  return *reinterpret_cast<T*>(storage);
}

// Whether this is certain to lie in the block's own shared memory.
BL_DEVICE bool is_in_block_shared(const void* pointer) {
#if defined(__HIP__) || defined(__HIPCC_RTC__)
  return false;
#else
  return __isShared(pointer);
#endif
}

// The shared memory asked for at launch.
BL_DEVICE unsigned char* dynamic_shared() {
  alignas(128) extern __shared__ unsigned char bl_dynamic_shared[];
  return bl_dynamic_shared;
}

}  // namespace bl
