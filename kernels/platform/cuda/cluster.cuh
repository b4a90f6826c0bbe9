// Clusters: who a block is, its peers' shared memory, the hardware barrier and its fences.
// `arch` is a template argument so that an older card refuses only what a kernel really calls.
#pragma once

#include "core.cuh"

namespace bl::chip {

BL_DEVICE u32 shared_address(const void* shared) { return u32(__cvta_generic_to_shared(shared)); }

// The same pointer, by a whole warp. ptxas would otherwise work its address out again inside a
// loop, from a special register that is slow to read.
template <class T> BL_DEVICE T* uniform_shared_pointer(T* shared) {
  return static_cast<T*>(__cvta_shared_to_generic(shuffle(shared_address(shared), 0)));
}

// The address, in the cluster's window, of the same variable in block `rank`.
template <int arch = sm> BL_DEVICE u32 peer_address(const void* shared, u32 rank) {
  static_assert(arch >= 90, "reaching a cluster peer needs sm_90");
  u32 address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared_address(shared)), "r"(rank));
  return address;
}

// The same for plain loads and stores. The peer must have started, and not have exited.
template <class T, int arch = sm> BL_DEVICE T* peer_pointer(T* shared, u32 rank) {
  static_assert(arch >= 90, "reaching a cluster peer needs sm_90");
  T* pointer;
  asm("mapa.u64 %0, %1, %2;" : "=l"(pointer) : "l"(shared), "r"(rank));
  return pointer;
}

template <int arch = sm> BL_DEVICE u32 cluster_rank() {
  static_assert(arch >= 90, "cluster_rank needs sm_90");
  u32 rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

template <int arch = sm> BL_DEVICE u32 cluster_blocks() {
  static_assert(arch >= 90, "cluster_blocks needs sm_90");
  u32 blocks;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
  return blocks;
}

// A relaxed load at cluster scope of each of two words, aligned together in this block's own shared
// memory. Naming the state space makes it quicker than `load_words`.
template <int arch = sm> BL_DEVICE void load_own_pair(const u64* pair, u64& first, u64& second) {
  static_assert(arch >= 90, "cluster scope needs sm_90");
  inject_delay();
  asm volatile("ld.relaxed.cluster.shared::cta.v2.b64 {%0, %1}, [%2];"
               : "=l"(first), "=l"(second)
               : "r"(shared_address(pair))
               : "memory");
}

// Every thread of the cluster arrives once and then waits once.
template <Order order = Order::release, int arch = sm> BL_DEVICE void cluster_arrive() {
  static_assert(arch >= 90, "the cluster barrier needs sm_90");
  static_assert(order == Order::relaxed || order == Order::release, "an arrival cannot acquire");
  inject_delay();
#define BL_EMIT(qualifier) asm volatile("barrier.cluster.arrive" qualifier ";" ::: "memory")
  BL_WITH_ORDER(order, BL_EMIT)
#undef BL_EMIT
}

// Always acquires, at cluster scope.
template <int arch = sm> BL_DEVICE void cluster_wait() {
  static_assert(arch >= 90, "the cluster barrier needs sm_90");
  inject_delay();
  asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
}

// A release at cluster scope of accesses to this block's own shared memory, and of nothing else.
// Before PTX ISA 8.6, this fence and the next are the full one.
template <int arch = sm> BL_DEVICE void fence_release_own_shared() {
  static_assert(arch >= 90, "fences restricted to shared memory need sm_90");
  inject_delay();
  if constexpr (has_ptx_8_6)
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  else asm volatile("fence.acq_rel.cluster;" ::: "memory");
}

// An acquire at cluster scope for accesses to any block's shared memory, and for nothing else.
template <int arch = sm> BL_DEVICE void fence_acquire_cluster_shared() {
  static_assert(arch >= 90, "fences restricted to shared memory need sm_90");
  inject_delay();
  if constexpr (has_ptx_8_6)
    asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
  else asm volatile("fence.acq_rel.cluster;" ::: "memory");
}

// Whether the machine code for that fence holds the thread until its earlier loads have returned.
// PTX does not promise it, so this names only the compilers whose code tests/test_onchip.py passed.
constexpr bool acquire_fence_awaits_loads =
    sm == 90 && BL_CUDA_VERSION >= 1208 && BL_CUDA_VERSION <= 1305;

// A release at cluster scope of this thread's mbarrier_init calls, and of nothing else.
template <int arch = sm> BL_DEVICE void fence_mbarrier_init() {
  static_assert(arch >= 90, "the mbarrier init fence needs sm_90");
  inject_delay();
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

}  // namespace bl::chip
