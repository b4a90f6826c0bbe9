// summary: A grid-wide sum, minimum or maximum with no fence: the data rides in the signal.
// type: bl::allreduce::Tuned
// orders: its own payload
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..8192
// tunables: dtype=float32|float64|int32|int64|uint32|uint64, op=sum|minimum|maximum
#pragma once

#include "../support/counted_sum.cuh"
#include "../support/gathered.cuh"
#include "../support/reduction.cuh"

namespace bl::allreduce {

// An integer sum fits in the arrival counter itself. Everything else is gathered.
template <class Partial> struct Route { using type = Gathered<Partial>; };
template <class Bits> struct Route<IntegerPartial<Bits, Plus>> { using type = CountedSum<Bits>; };
template <class Partial> using FastestRoute = typename Route<Partial>::type;

//   Tuned<float> total(state);          once, by every thread of the grid
//   float all = total.reduce(mine);     any number of times
template <class T = float32, Operation op = sum> using Tuned = Reduction<T, op, FastestRoute>;

}  // namespace bl::allreduce
