// How the applications' blocks meet: by the tuned headers.
#pragma once

#include "../../allgather/tuned.cuh"
#include "../../allreduce/tuned.cuh"
#include "../../exchange/tuned.cuh"
#include "../../grid/tuned.cuh"
#include "../fixed_sizes.cuh"

namespace bl::apps {

struct OnTuned {
  using Grid = grid::Tuned;
  template <class T> using Sum = allreduce::Tuned<T, sum, BlockOf<>, GridOf<>>;
  template <u32 bytes, class T, u32 blocks>
  using Exchange = exchange::Tuned<bytes, T, blocks, BlockOf<>, GridOf<>>;
  template <class T, u32 slice, u32 blocks, class Threads>
  using Gather = allgather::Tuned<T, slice, blocks, Threads, GridOf<blocks>>;
  static constexpr bool orders_memory = false;
};

}  // namespace bl::apps
