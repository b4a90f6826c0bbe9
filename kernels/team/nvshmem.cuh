// summary: NVSHMEM's own sync and barrier, for the world team.
// type: bl::team::Nvshmem
// orders: all memory
// backends: cuda
// min_arch: sm_80
// participants: 1..65535
// needs: nvshmem
#pragma once

#include "../transport/nvshmem.cuh"
#include "../transport/team.cuh"

namespace bl::team {

template <class Link, class Caller = Workgroup> class Nvshmem {
 public:
  struct State {};  // NVSHMEM owns the flags

  BL_DEVICE Nvshmem(Link link, State*, Team team) {
    BL_REQUIRE(team.size == link.pes(), "team/nvshmem serves only the world team");
  }
  BL_DEVICE Nvshmem(Link, State*) {}

  BL_DEVICE void sync() { sync(Caller{}); }
  BL_DEVICE void barrier() { barrier(Caller{}); }

 private:
  BL_DEVICE static void sync(Thread) { nvshmem_sync_all(); }
  BL_DEVICE static void sync(Wave) { nvshmemx_sync_all_warp(); }
  BL_DEVICE static void sync(Workgroup) { nvshmemx_sync_all_block(); }
  BL_DEVICE static void barrier(Thread) { nvshmem_barrier_all(); }
  BL_DEVICE static void barrier(Wave) { nvshmemx_barrier_all_warp(); }
  BL_DEVICE static void barrier(Workgroup) { nvshmemx_barrier_all_block(); }
};

}  // namespace bl::team
