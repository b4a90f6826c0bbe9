// summary: More blocks than fit: its shared memory leaves room for fewer than its threads would.
#include "grid/counter.cuh"

struct Barrier : bl::grid::Counter<> {
  struct Scratch { volatile bl::u32 words[9 * 1024]; };

  BL_DEVICE explicit Barrier(State* state) : Counter(state) {
    bl::block_shared<Scratch>().words[bl::thread_rank() * 9] = 0;
  }
};
