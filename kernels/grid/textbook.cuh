// summary: The textbook barrier: fence, atomic add, spin, fence.
// type: bl::grid::Textbook
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "../support/tally.cuh"

namespace bl::grid {

class Textbook {
 public:
  struct State { u32 tally; };

  BL_DEVICE explicit Textbook(State* state) : tally_(&state->tally) {}

  BL_DEVICE void sync() {
    sync_block();  // thread 0 speaks for the block only once all of it has written
    if (thread_rank() == 0) {
      fence_sc<Scope::device>();  // __threadfence: the block's writes land before its arrival
      const u32 before =
          fetch_add<Scope::device>(tally_, tally::share(block_rank(), grid_blocks()));
      wait_until<Scope::device>(tally_, Reached{}, tally::round_end(before));
      fence_sc<Scope::device>();  // __threadfence: later reads see the other blocks' writes
    }
    sync_block();
  }

 private:
  u32* tally_;
};

}  // namespace bl::grid
