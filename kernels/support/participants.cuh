// Who takes part in a grid-wide primitive: which threads of each block, and which blocks.
//
// `Threads` is any copyable type with rank(), size() and a sync() that orders memory among its
// threads. They are a whole block or consecutive whole warps of it, ranked in the block's order.
// warp_groups.cuh has two such types for a part of a block.
// Groups that work at the same time need distinct types, since shared memory is kept by type.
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

// By whole warps. It comes from a vote, so the compiler knows that a branch on it splits no warp.
template <class Threads> BL_DEVICE bool in_first_warp(const Threads& threads) {
  return warp_all(threads.rank() < warp_size(), warp_size());
}

// By a whole warp. Says whether its first `lanes` lanes, at most 32, exist and have not exited.
BL_DEVICE bool has_lanes(u32 lanes) {
  return ~u32(warp_ballot(true, warp_size())) << (32 - lanes) == 0;
}

// Synchronises the threads, and gives them all the first one's `value`, which the others must pass
// as false. They must synchronise again before the next call.
BL_DEVICE bool sync_and_broadcast(WholeBlock, bool value) { return __syncthreads_or(value); }

template <class Threads> BL_DEVICE bool sync_and_broadcast(Threads threads, bool value) {
  struct Values { bool of_first_warp[1024 / least_warp_size]; };
  const u32 first_warp = (thread_rank() - threads.rank()) / warp_size();
  bool& shared = block_shared<Values>().of_first_warp[first_warp];
  if (threads.rank() == 0) shared = value;
  threads.sync();
  return shared;
}

// Synchronises the block, and counts the threads that have not exited, so that work can be shared
// among them. They must be the block's first, as they are after `if (i >= n) return;`.
BL_DEVICE u32 count_remaining_threads() {
  const u32 remaining = __syncthreads_count(1);
  if (thread_rank() >= remaining) trap();
  return remaining;
}

}  // namespace bl
