// summary: NVIDIA's cuda::barrier at block scope.
// type: bl::block::Libcudacxx
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..1024
#pragma once

#include <cuda/barrier>

#include "../support/group.cuh"

namespace bl::block {

class Libcudacxx {
 public:
  using State = cuda::barrier<cuda::thread_scope_block>;

  BL_DEVICE Libcudacxx(State* state, Group group) : barrier_(*state) {
    if (group.rank == 0) init(state, group.threads);
    sync_block();
  }

  BL_DEVICE void arrive() { token_ = barrier_.arrive(); }
  BL_DEVICE void wait() { barrier_.wait(static_cast<State::arrival_token&&>(token_)); }
  BL_DEVICE void sync() { barrier_.arrive_and_wait(); }

 private:
  State& barrier_;
  State::arrival_token token_;
};

}  // namespace bl::block
