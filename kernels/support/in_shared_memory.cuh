// An on-chip barrier that brings its own State, for code that hands out global memory only.
// One of each type may be live at a time.
#pragma once

#include "../platform/platform.cuh"

namespace bl {

template <class Barrier> struct InSharedMemory : Barrier {
  struct State {};
  BL_DEVICE explicit InSharedMemory(State*) : Barrier(&block_shared<typename Barrier::State>()) {}
};

}  // namespace bl
