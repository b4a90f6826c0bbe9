// summary: The same around grid.sync: atomics for integers, partials in a fixed order for floats.
// type: bl::allreduce::Cooperative
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..8192
// tunables: dtype=float32|float64|int32|int64|uint32|uint64|float32x2|float32x8,
//   op=sum|minimum|maximum|argmin|argmax|exact_sum
// launch: cooperative
#pragma once

#include "../support/around_grid_sync.cuh"
#include "../support/reduction.cuh"

namespace bl::allreduce {

// Float atomics would add in a different order each time.
template <class Partial> constexpr bool atomics_repeat = false;
template <> inline constexpr bool atomics_repeat<u32> = true;
template <> inline constexpr bool atomics_repeat<u64> = true;

template <class Partial, class Combine, u32 count, class Threads, class Blocks>
using Repeatable = If<atomics_repeat<Partial>, ByAtomics<Partial, Combine, count, Threads, Blocks>,
                      ByPartials<Partial, Combine, count, Threads, Blocks>>;

template <class T = float32, Operation op = sum> using Cooperative = Reduction<T, op, Repeatable>;

template <class T, class Combine> using CooperativeWith = ReductionWith<T, Combine, ByPartials>;

}  // namespace bl::allreduce
