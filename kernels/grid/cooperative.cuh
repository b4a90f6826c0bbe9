// summary: The vendor's cooperative groups: this_grid().sync().
// type: bl::grid::Cooperative
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// launch: cooperative
#pragma once

#include "../platform/vendor_grid_sync.cuh"

namespace bl::grid {

class Cooperative {
 public:
  struct State {};  // the driver owns the counter

  BL_DEVICE explicit Cooperative(State*) {}

// HIP, and CUDA before 12.2, cannot separate the arrival from the wait.
#if defined(BL_CUDA_VERSION) && BL_CUDA_VERSION >= 1202
  BL_DEVICE void arrive() { token_ = grid_.barrier_arrive(); }
  BL_DEVICE void wait() { grid_.barrier_wait(static_cast<Token&&>(token_)); }
  BL_DEVICE void sync() { grid_.sync(); }

 private:
  using Token = cooperative_groups::grid_group::arrival_token;
  cooperative_groups::grid_group grid_ = cooperative_groups::this_grid();
  Token token_;
#else
  BL_DEVICE void sync() { vendor_grid_sync(); }
#endif
};

}  // namespace bl::grid
