// State that only makes sense for one grid size, made safe to launch with another.
#pragma once

#include "../grid/counter.cuh"

namespace bl {

template <class Slots> struct Sized {
  Slots slots;
  Padded<u32> blocks;
  grid::Counter<>::State meeting;

  // By every thread of the grid. Zeroes the slots if their last launch had another size.
  BL_DEVICE Slots& for_this_grid() {
    const u32 last = load<Scope::device>(&blocks.value);
    if (last != 0 && last != grid_blocks()) {
      u32* words = reinterpret_cast<u32*>(&slots);
      const u32 self = block_rank() * block_threads() + thread_rank();
      for (u64 i = self; i < sizeof slots / 4; i += grid_blocks() * block_threads()) words[i] = 0;
      grid::Counter<>(&meeting).sync();  // all is zero, and every thread has seen the old size
    }
    // Every thread writes it, so that each reads it back if it sets up again in this launch.
    if (last != grid_blocks()) store<Scope::device>(&blocks.value, grid_blocks());
    return slots;
  }
};

}  // namespace bl
