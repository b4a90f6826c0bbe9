// A number that is never 0 and never changes within a launch. Two launches may share it.
#pragma once

#include "platform.cuh"

namespace bl {

BL_DEVICE u32 launch_id() {
  u64 id = 0;
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  asm("mov.u64 %0, %%gridid;" : "=l"(id));
#endif
  return u32(id) << 1 | 1;
}

}  // namespace bl
