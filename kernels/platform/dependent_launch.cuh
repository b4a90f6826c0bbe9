// Programmatic dependent launch, sm_90 and later. After a plain launch, both return at once.
#pragma once

#include "platform.cuh"

#if !defined(__HIP__) && !defined(__HIPCC_RTC__)
namespace bl {

// Lets the next kernel start, once every block has called this or exited. Orders no memory.
template <int arch = sm> BL_DEVICE void launch_dependents() {
  static_assert(arch >= 90, "dependent launch needs sm_90");
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
}

// Returns when the kernel before has finished and its writes are visible.
template <int arch = sm> BL_DEVICE void wait_for_prior_grid() {
  static_assert(arch >= 90, "dependent launch needs sm_90");
  asm volatile("griddepcontrol.wait;" ::: "memory");
}

}  // namespace bl
#endif

namespace bl {

// The same wait on any card. One that has no dependent launch has nothing to wait for.
BL_DEVICE void wait_for_any_prior_grid() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && !defined(__HIP__)
  wait_for_prior_grid();
#endif
}

}  // namespace bl
