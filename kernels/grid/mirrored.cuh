// summary: One counter in each L2 partition: arrive at both, poll the near one.
// type: bl::grid::MirroredCounter
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "tuned.cuh"

namespace bl::grid {

// grid/tuned, never split into shards.
using MirroredCounter = MirroredBarrier<true, ShardLayout<tally::max_members>>;

}  // namespace bl::grid
