// How the solver's blocks meet as one cluster: by cluster.sync, which serves the halos too.
#pragma once

#include "../../cluster_allreduce/cooperative.cuh"
#include "../../exchange/cooperative.cuh"
#include "../../support/in_shared_memory.cuh"

namespace bl::apps {

struct OnClusterSync {
  template <class T> using Sum = InSharedMemory<cluster_allreduce::Cooperative<T>>;
  template <u32 bytes, class T, u32 blocks>
  using Exchange = exchange::Cooperative<bytes, T, blocks>;
  static constexpr bool orders_memory = true;
};

}  // namespace bl::apps
