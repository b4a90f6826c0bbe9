// What the exchanges share: blocks stand in a ring, and each has one neighbour on either hand.
#pragma once

#include "participants.cuh"

namespace bl {

template <class T> struct Halo { T before, after; };

template <class Blocks = WholeGrid> BL_DEVICE u32 block_before(const Blocks& blocks = {}) {
  return (blocks.rank() == 0 ? blocks.size() : blocks.rank()) - 1;
}

template <class Blocks = WholeGrid> BL_DEVICE u32 block_after(const Blocks& blocks = {}) {
  return blocks.rank() + 1 == blocks.size() ? 0 : blocks.rank() + 1;
}

}  // namespace bl
