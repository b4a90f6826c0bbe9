// What the exchanges share: blocks stand in a ring, and each has one neighbour on either hand.
#pragma once

#include "../platform/platform.cuh"

namespace bl {

template <class T> struct Halo { T before, after; };

BL_DEVICE u32 block_before() { return (block_rank() == 0 ? grid_blocks() : block_rank()) - 1; }
BL_DEVICE u32 block_after() { return block_rank() + 1 == grid_blocks() ? 0 : block_rank() + 1; }

}  // namespace bl
