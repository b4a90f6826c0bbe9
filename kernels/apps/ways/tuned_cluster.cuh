// How the solver's blocks meet when they are one cluster: its sums never leave shared memory.
#pragma once

#include "../../cluster_allreduce/tuned.cuh"
#include "../../exchange/tuned.cuh"
#include "../../support/in_shared_memory.cuh"
#include "../fixed_sizes.cuh"

namespace bl::apps {

struct OnTunedCluster {
  template <class T> using Sum = InSharedMemory<cluster_allreduce::Tuned<T>>;
  template <u32 bytes, class T, u32 blocks>
  using Exchange = exchange::Tuned<bytes, T, blocks, BlockOf<>, GridOf<>>;
  static constexpr bool orders_memory = false;
};

}  // namespace bl::apps
