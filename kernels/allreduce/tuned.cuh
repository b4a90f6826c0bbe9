// summary: A grid-wide sum, minimum or maximum with no fence: the data rides in the signal.
// type: bl::allreduce::Tuned
// orders: its own payload
// backends: cuda hip
// min_arch: sm_75
// participants: 1..8192
// tunables: dtype=float32|float64|int32|int64|uint32|uint64|float32x2|float32x8,
//   op=sum|minimum|maximum|argmin|argmax|exact_sum
#pragma once

#include "../support/counted_sum.cuh"
#include "../support/gathered.cuh"
#include "../support/reduction.cuh"

namespace bl::allreduce {

// One integer sum fits in the arrival counter itself. Everything else is gathered.
template <class Partial, class Combine> constexpr bool fits_in_counter = false;
template <> inline constexpr bool fits_in_counter<u32, Plus> = true;
template <> inline constexpr bool fits_in_counter<u64, Plus> = true;

template <class Partial, class Combine, u32 count, class Threads, class Blocks>
using Fenceless = If<fits_in_counter<Partial, Combine> && count == 1,
                     CountedSum<Partial, Threads, Blocks>,
                     Gathered<Partial, Combine, count, Threads, Blocks>>;

//   Tuned<float> total(state);          by every thread that takes part
//   float all = total.reduce(mine);     any number of times
template <class T = float32, Operation op = sum, class Threads = WholeBlock,
          class Blocks = WholeGrid>
using Tuned = Reduction<T, op, Fenceless, Threads, Blocks>;

// The same for a type and an operator of your own.
template <class T, class Combine, class Threads = WholeBlock, class Blocks = WholeGrid>
using TunedWith = ReductionWith<T, Combine, Gathered, Threads, Blocks>;

}  // namespace bl::allreduce
