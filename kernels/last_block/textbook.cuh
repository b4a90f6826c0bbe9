// summary: The usual form: every thread fences, then one draws a ticket with atomicInc.
// type: bl::last_block::Textbook
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// dimensions: 1
#pragma once

#include "../platform/platform.cuh"

namespace bl::last_block {

class Textbook {
 public:
  struct State { u32 tickets; };

  BL_DEVICE explicit Textbook(State* state) : tickets_(&state->tickets) {}

  BL_DEVICE bool arrive(u32 blocks) {
    __threadfence();  // each thread's writes land before the block's ticket is drawn
    __syncthreads();
    bool is_last = false;
    if (threadIdx.x == 0) {
      is_last = atomicInc(tickets_, blocks - 1) == blocks - 1;
      if (is_last) __threadfence();  // later reads see the other blocks' writes
    }
    return __syncthreads_or(is_last);
  }

 private:
  u32* tickets_;
};

}  // namespace bl::last_block
