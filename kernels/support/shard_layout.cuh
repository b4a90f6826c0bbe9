// How many counters a grid's arrivals are spread over, and how long a block pauses before it polls.
// These steps were fitted on an H100, and can affect only speed. AMD cards get one plain counter.
#pragma once

#include "l2_partitions.cuh"

namespace bl {

// A word serves its arrivals and polls one at a time, so a large grid is split into two shards,
// then into two copies of each, then into four shards. There are as few counters as will do,
// because beside heavy traffic each is one more queue that a round must wait for.
template <u32 max_blocks_per_counter> struct ShardLayout {
  u32 blocks;

  BL_DEVICE bool sharded() const { return exceeds(max_blocks_per_counter); }
  BL_DEVICE bool copied() const { return exceeds(max_blocks_per_counter * 9 / 4); }
  BL_DEVICE u32 shard_bits() const {
    if (exceeds(max_blocks_per_counter * 3)) return 2;
    return sharded() ? 1 : 0;
  }

  // In eighths of a round trip to the far L2 partition.
  BL_DEVICE u32 pause_eighths() const {
    if (copied()) return 5;
    if (sharded()) return 4;
    return exceeds(max_blocks_without_pause) ? 2 : 0;
  }

 private:
  BL_DEVICE bool exceeds(u32 limit) const { return l2_partitions > 1 && blocks > limit; }
};

}  // namespace bl
