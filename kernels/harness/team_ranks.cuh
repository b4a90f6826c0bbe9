// How a team trial comes by its link when each PE is a process with a GPU of its own.
#pragma once

#ifdef BL_TRANSPORT_NVSHMEM
#include "../transport/nvshmem.cuh"
#else
#include "../transport/peers.cuh"

// The lib fills these in: this PE and the number of PEs, and where each one's heap is mapped.
__constant__ bl::u32 bl_place[2];
__constant__ bl::i64 bl_offsets[16];
#endif

namespace bl::harness {

struct OnRanks {
  static constexpr u32 heaps = 1;
#ifdef BL_TRANSPORT_NVSHMEM
  using Link = transport::Nvshmem;
  BL_DEVICE static Link connect(u32) { return {}; }
#else
  using Link = transport::Peers;
  BL_DEVICE static Link connect(u32) { return Link(bl_place[0], bl_place[1], bl_offsets); }
#endif
};

}  // namespace bl::harness
