// Asynchronous copies that report to an mbarrier. Whoever sees its phase end sees their data.
#pragma once

#include "cluster.cuh"

namespace bl::chip {

// 16 aligned bytes, past the L1.
template <int arch = sm> BL_DEVICE void cp_async_16(void* shared, const void* global) {
  static_assert(arch >= 80, "cp.async needs sm_80");
  inject_delay();
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
               "l"(__cvta_generic_to_global(global)) : "memory");
}

// Arrives once this thread's earlier cp.async copies are done. The barrier's count includes it.
template <int arch = sm> BL_DEVICE void cp_async_arrive_noinc(u64* word) {
  static_assert(arch >= 80, "the cp.async arrival needs sm_80");
  inject_delay();
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(word))
               : "memory");
}

// The same, but first adds one pending arrival, so the barrier's count does not include it.
template <int arch = sm> BL_DEVICE void cp_async_arrive(u64* word) {
  static_assert(arch >= 80, "the cp.async arrival needs sm_80");
  inject_delay();
  asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(shared_address(word)) : "memory");
}

// Meets the whole warp and picks one lane. Unlike a test of the lane, it tells ptxas that one
// thread alone goes on, which spares a bulk copy a loop over the lanes.
template <int arch = sm> BL_DEVICE bool elect_one() {
  static_assert(arch >= 90, "elect needs sm_90");
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected;
}

// Bulk copies run in the async proxy and complete `bytes` on the destination block's `word`, with
// a release at cluster scope. Addresses and size are multiples of 16.
template <int arch = sm>
BL_DEVICE void bulk_copy(void* shared, const void* global, u32 bytes, u64* word) {
  static_assert(arch >= 90, "bulk copies need sm_90");
  inject_delay();
#define BL_BULK_COPY(space)                                                                   \
  asm volatile("cp.async.bulk.shared::" space ".global.mbarrier::complete_tx::bytes"          \
               " [%0], [%1], %2, [%3];" ::"r"(shared_address(shared)),                        \
               "l"(__cvta_generic_to_global(global)), "r"(bytes), "r"(shared_address(word))   \
               : "memory")
  // An address in this block's shared memory is valid in the cluster's window too.
  if constexpr (has_ptx_8_6) BL_BULK_COPY("cta");
  else BL_BULK_COPY("cluster");
#undef BL_BULK_COPY
}

// From this block's `from` to block `rank`'s `to`. That block must be another one.
template <int arch = sm>
BL_DEVICE void bulk_copy_to_peer(void* to, const void* from, u32 bytes, u64* word, u32 rank) {
  static_assert(arch >= 90, "bulk copies need sm_90");
  inject_delay();
  asm volatile(
      "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes"
      " [%0], [%1], %2, [%3];" ::"r"(peer_address<arch>(to, rank)),
      "r"(shared_address(from)), "r"(bytes), "r"(peer_address<arch>(word, rank))
      : "memory");
}

// Orders threads' accesses to this block's shared memory with those of bulk copies: writes before
// a copy reads them, and reads or writes before a copy overwrites them.
template <int arch = sm> BL_DEVICE void fence_async_proxy() {
  static_assert(arch >= 90, "the async proxy fence needs sm_90");
  inject_delay();
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// The same for global memory that this kernel wrote and a bulk copy will read.
template <int arch = sm> BL_DEVICE void fence_async_proxy_global() {
  static_assert(arch >= 90, "the async proxy fence needs sm_90");
  inject_delay();
  asm volatile("fence.proxy.async.global;" ::: "memory");
}

// Writes block `rank`'s `slot`, then completes sizeof(T) bytes on its `word`. The completion
// releases this one store at cluster scope, so it needs no fence. The cluster has 2 blocks or more.
template <class T, int arch = sm>
BL_DEVICE void store_async(T* slot, Same<T> value, u64* word, u32 rank) {
  static_assert(arch >= 90, "st.async needs sm_90");
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "st.async takes 32 or 64 bits");
  static_assert(T(1) / 2 == 0, "st.async takes integers: bit_cast a float");
  inject_delay();
#define BL_STORE_ASYNC(bits, reg)                                                      \
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b" bits     \
               " [%0], %1, [%2];" ::"r"(peer_address<arch>(slot, rank)), reg(value),   \
               "r"(peer_address<arch>(word, rank)) : "memory")
  if constexpr (sizeof(T) == 4) BL_STORE_ASYNC("32", "r");
  else BL_STORE_ASYNC("64", "l");
#undef BL_STORE_ASYNC
}

}  // namespace bl::chip
