// summary: CUTLASS's Semaphore, as serial split-K uses it: each block waits for the one before.
// type: bl::last_block::CutlassSemaphore
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..65535
// dimensions: 1
// needs: cutlass
#pragma once

#include <cutlass/semaphore.h>

#include "../platform/platform.cuh"

namespace bl::last_block {

class CutlassSemaphore {
 public:
  struct State { u32 turn; };

  BL_DEVICE explicit CutlassSemaphore(State* state) : turn_(&state->turn) {}

  // The first block has nobody to wait for, and the last has nothing to release.
  BL_DEVICE bool arrive(u32 blocks, u32 rank) {
    cutlass::Semaphore semaphore(reinterpret_cast<int*>(turn_), threadIdx.x);
    if (rank != 0) {
      semaphore.fetch();
      semaphore.wait(rank);
    }
    if (rank != blocks - 1) {
      semaphore.release(rank + 1);
      return false;
    }
    if (rank == 0) sync_block();  // a lone block must still see its own writes
    if (threadIdx.x == 0) store<Scope::device>(turn_, 0);
    return true;
  }

 private:
  u32* turn_;
};

}  // namespace bl::last_block
