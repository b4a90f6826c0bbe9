// How many counters a grid's arrivals are spread over, and how long a block pauses before it polls.
// These steps were fitted on an H100, and can affect only speed. AMD cards get one plain counter.
#pragma once

#include "l2_partitions.cuh"

namespace bl {

// A word serves its arrivals and polls one at a time, so a large grid is split into two shards, and
// a larger one into four, with two copies of each. There are as few counters as will do, because
// beside heavy traffic each is one more queue that a round must wait for.
template <u32 max_blocks_per_counter, u32 max_blocks_without_copies = 560> struct ShardLayout {
  u32 blocks;

  BL_DEVICE bool sharded() const { return exceeds(max_blocks_per_counter); }
  BL_DEVICE bool copied() const { return sharded() && exceeds(max_blocks_without_copies); }

  // In eighths of a round trip to the far L2 partition.
  BL_DEVICE u32 pause_eighths() const {
    if (sharded()) return copied() ? 4 : 3;
    return exceeds(max_blocks_without_pause) ? 2 : 0;
  }

 private:
  BL_DEVICE bool exceeds(u32 limit) const { return l2_partitions > 1 && blocks > limit; }
};

}  // namespace bl
