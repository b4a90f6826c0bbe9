// summary: grid/tuned without its fences: it says that all have arrived, and nothing about data.
// type: bl::grid::Unordered
// orders: nothing
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "tuned.cuh"

namespace bl::grid {

template <class Threads = WholeBlock, class Blocks = WholeGrid>
using UnorderedFor = MirroredBarrier<false, ShardLayout<176>, Threads, Blocks>;

using Unordered = UnorderedFor<>;

}  // namespace bl::grid
