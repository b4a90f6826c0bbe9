// summary: libcu++'s cuda::barrier at device scope, with one thread speaking for each block.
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

  // A cuda::barrier must be constructed with its count, so block 0 does that on first use.
  BL_DEVICE explicit Libcudacxx(State* state) : barrier_(&state->barrier) {
    if (thread_rank() != 0) return;
    u32* made_for = &state->made_for_blocks.value;
    if (block_rank() == 0 && load<Scope::device>(made_for) != grid_blocks()) {
      init(barrier_, grid_blocks());
      store<Scope::device, Order::release>(made_for, grid_blocks());
    }
    wait_until<Scope::device>(made_for, Equals{}, grid_blocks());
    fence<Scope::device, Order::acquire>();  // pairs with the store above
  }

  BL_DEVICE void arrive() {
    sync_block();
    if (thread_rank() == 0) token_ = barrier_->arrive();
  }

  BL_DEVICE void wait() {
    if (thread_rank() == 0) barrier_->wait(static_cast<Barrier::arrival_token&&>(token_));
    sync_block();
  }

  BL_DEVICE void sync() {
    sync_block();
    if (thread_rank() == 0) barrier_->arrive_and_wait();
    sync_block();
  }

 private:
  Barrier* barrier_;
  Barrier::arrival_token token_;
};

}  // namespace bl::grid
