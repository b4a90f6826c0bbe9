// summary: Tells the last block to arrive that it is the last. No block waits for another.
// type: bl::last_block::Tuned
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "../platform/increment.cuh"
#include "../support/participants.cuh"

namespace bl::last_block {

struct Arrivals { u32 count; };

template <class Threads = WholeBlock> class TunedFor {
 public:
  using State = Arrivals;

  BL_DEVICE explicit TunedFor(State* state, Threads threads = {})
      : count_(&state->count), threads_(threads) {}

  // Returns true in the last of `blocks` blocks to arrive, which then sees the writes of them all.
  BL_DEVICE bool arrive(u32 blocks = grid_blocks()) {
    threads_.sync();  // one thread arrives for the block, once all of it has written
    // The increment releases this block's writes and acquires those of the blocks before it. The
    // last one leaves the count at 0.
    const bool is_last = threads_.rank() == 0 && fetch_increment(count_, blocks - 1) == blocks - 1;
    return sync_and_broadcast(threads_, is_last);
  }

 private:
  u32* count_;
  Threads threads_;
};

using Tuned = TunedFor<>;

}  // namespace bl::last_block
