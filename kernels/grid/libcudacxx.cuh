// summary: libcu++'s cuda::barrier at device scope, with one thread arriving for each block.
// type: bl::grid::Libcudacxx
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include <cuda/barrier>

#include "../platform/platform.cuh"

namespace bl::grid {

class Libcudacxx {
  using Barrier = cuda::barrier<cuda::thread_scope_device>;

 public:
  struct State {
    Barrier barrier;
    Padded<u32> made_for_blocks;
  };

  BL_DEVICE explicit Libcudacxx(State* state) : state_(state) {}

  BL_DEVICE void arrive() {
    sync_block();
    if (thread_rank() == 0) token_ = barrier().arrive();
  }

  BL_DEVICE void wait() {
    if (thread_rank() == 0) state_->barrier.wait(static_cast<Barrier::arrival_token&&>(token_));
    sync_block();
  }

  BL_DEVICE void sync() {
    sync_block();
    if (thread_rank() == 0) barrier().arrive_and_wait();
    sync_block();
  }

 private:
  // A cuda::barrier must be constructed with its count, so block 0 does that on first use.
  BL_DEVICE Barrier& barrier() {
    if (started_) return state_->barrier;
    started_ = true;
    u32* made_for = &state_->made_for_blocks.value;
    if (block_rank() == 0 && load<Scope::device>(made_for) != grid_blocks()) {
      init(&state_->barrier, grid_blocks());
      store<Scope::device, Order::release>(made_for, grid_blocks());
    }
    wait_until<Scope::device, Order::acquire>(made_for, Equals{}, grid_blocks());
    return state_->barrier;
  }

  State* state_;
  Barrier::arrival_token token_;
  bool started_ = false;
};

}  // namespace bl::grid
