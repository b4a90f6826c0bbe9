// Who takes part in a grid-wide primitive: which threads of each block, and which blocks.
//
// `Threads` is any copyable type with rank(), size() and a sync() that orders memory among its
// threads. They are a whole block or whole warps, and each warp's ranks are consecutive, from a
// multiple of the warp size. warp_groups.cuh has two such types for a part of a block.
//
// `Blocks` is any copyable type with rank() and size(). Each set of blocks needs its own state.
#pragma once

#include "../platform/platform.cuh"

namespace bl {

struct WholeBlock {
  BL_DEVICE static u32 rank() { return thread_rank(); }
  BL_DEVICE static u32 size() { return block_threads(); }
  BL_DEVICE static void sync() { sync_block(); }
};

struct WholeGrid {
  BL_DEVICE static u32 rank() { return block_rank(); }
  BL_DEVICE static u32 size() { return grid_blocks(); }
};

// Any `size` blocks, which number themselves from 0 to `size - 1`.
class BlockSubset {
 public:
  BL_DEVICE BlockSubset(u32 rank, u32 size) : rank_(rank), size_(size) {}

  BL_DEVICE u32 rank() const { return rank_; }
  BL_DEVICE u32 size() const { return size_; }

 private:
  u32 rank_, size_;
};

// Synchronises the block, and counts the threads that have not exited, so that work can be shared
// among them. They must be the block's first, as they are after `if (i >= n) return;`.
BL_DEVICE u32 count_remaining_threads() {
  const u32 remaining = __syncthreads_count(1);
  if (thread_rank() >= remaining) trap();
  return remaining;
}

}  // namespace bl
