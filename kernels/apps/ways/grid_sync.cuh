// How the applications' blocks meet: by grid.sync. A sum's sync serves the halos too.
#pragma once

#include "../../allgather/cooperative.cuh"
#include "../../allreduce/cooperative.cuh"
#include "../../exchange/cooperative.cuh"
#include "../../grid/cooperative.cuh"

namespace bl::apps {

struct OnGridSync {
  using Grid = grid::Cooperative;
  template <class T> using Sum = allreduce::Cooperative<T>;
  template <u32 bytes, class T, u32 blocks>
  using Exchange = exchange::Cooperative<bytes, T, blocks>;
  template <class T, u32 slice, u32 blocks, class Threads>
  using Gather = allgather::Cooperative<T, slice, blocks>;
  static constexpr bool orders_memory = true;
};

}  // namespace bl::apps
