// The mbarrier instructions. `word` is in this block's shared memory; a `_peer` form acts on the
// same word in block `rank`. A phase ends when no arrival and no transaction byte is pending.
#pragma once

#include "cluster.cuh"

namespace bl::chip {

template <Scope scope, Order order, Order strong> BL_DEVICE void require_qualifiers() {
  static_assert(scope <= Scope::cluster, "an mbarrier's scope is block or cluster");
  static_assert(order == Order::relaxed || order == strong, "arrivals release and waits acquire");
  static_assert(sm >= 90 || (scope == Scope::block && order == strong),
                "relaxed and cluster-scope mbarrier operations need sm_90");
}

// Expands `emit` with the qualifiers. Before PTX ISA 8.6 a relaxed operation takes its strong form.
#define BL_QUALIFIED(strong, emit)                          \
  require_qualifiers<scope, order, strong>();               \
  constexpr Order available = has_ptx_8_6 ? order : strong; \
  inject_delay();                                           \
  BL_WITH_ORDER_AND_SCOPE(available, scope, emit)

template <int arch = sm> BL_DEVICE void mbarrier_init(u64* word, u32 count) {
  static_assert(arch >= 80, "mbarrier init needs sm_80");
  inject_delay();
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(word)), "r"(count)
               : "memory");
}

template <int arch = sm> BL_DEVICE void mbarrier_inval(u64* word) {
  static_assert(arch >= 80, "mbarrier inval needs sm_80");
  inject_delay();
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_address(word)) : "memory");
}

template <Scope scope, Order order, int arch = sm> BL_DEVICE void mbarrier_arrive(u64* word) {
  static_assert(arch >= 80, "mbarrier arrive needs sm_80");
#define BL_EMIT(qualifiers, space)                                  \
  asm volatile("mbarrier.arrive" qualifiers ".shared.b64 _, [%0];" \
               ::"r"(shared_address(word)) : "memory")
  BL_QUALIFIED(Order::release, BL_EMIT)
#undef BL_EMIT
}

// An arrival with an operand, on this block's word or on a peer's.
#define BL_ARRIVE(opcode, operand)                          \
  asm volatile(opcode ".shared::cta.b64 _, [%0], %1;"       \
               ::"r"(shared_address(word)), "r"(operand) : "memory")
#define BL_ARRIVE_ON_PEER(opcode, operand)                  \
  asm volatile(opcode ".shared::cluster.b64 _, [%0], %1;"   \
               ::"r"(peer_address<arch>(word, rank)), "r"(operand) : "memory")

template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive(u64* word, u32 count) {
  static_assert(arch >= 90, "mbarrier arrive with a count needs sm_90");
#define BL_EMIT(qualifiers, space) BL_ARRIVE("mbarrier.arrive" qualifiers, count)
  BL_QUALIFIED(Order::release, BL_EMIT)
#undef BL_EMIT
}

template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive_peer(u64* word, u32 rank, u32 count) {
  static_assert(arch >= 90, "mbarrier arrive on a peer needs sm_90");
#define BL_EMIT(qualifiers, space) BL_ARRIVE_ON_PEER("mbarrier.arrive" qualifiers, count)
  BL_QUALIFIED(Order::release, BL_EMIT)
#undef BL_EMIT
}

// Expects the bytes, then arrives once.
template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive_expect_tx(u64* word, u32 bytes) {
  static_assert(arch >= 90, "mbarrier arrive_expect_tx needs sm_90");
#define BL_EMIT(qualifiers, space) BL_ARRIVE("mbarrier.arrive.expect_tx" qualifiers, bytes)
  BL_QUALIFIED(Order::release, BL_EMIT)
#undef BL_EMIT
}

template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive_expect_tx_peer(u64* word, u32 rank, u32 bytes) {
  static_assert(arch >= 90, "mbarrier arrive_expect_tx needs sm_90");
#define BL_EMIT(qualifiers, space) BL_ARRIVE_ON_PEER("mbarrier.arrive.expect_tx" qualifiers, bytes)
  BL_QUALIFIED(Order::release, BL_EMIT)
#undef BL_EMIT
}

// These change the pending bytes alone, and order nothing.
#define BL_TRANSACT(kind, qualifiers, address)                                               \
  static_assert(arch >= 90, "mbarrier " kind " needs sm_90");                                \
  inject_delay();                                                                            \
  asm volatile("mbarrier." kind ".relaxed" qualifiers ".b64 [%0], %1;" ::"r"(address),       \
               "r"(bytes) : "memory")

template <int arch = sm> BL_DEVICE void mbarrier_expect_tx(u64* word, u32 bytes) {
  BL_TRANSACT("expect_tx", ".cta.shared::cta", shared_address(word));
}

template <int arch = sm> BL_DEVICE void mbarrier_expect_tx_peer(u64* word, u32 rank, u32 bytes) {
  BL_TRANSACT("expect_tx", ".cluster.shared::cluster", peer_address<arch>(word, rank));
}

template <int arch = sm> BL_DEVICE void mbarrier_complete_tx(u64* word, u32 bytes) {
  BL_TRANSACT("complete_tx", ".cta.shared::cta", shared_address(word));
}

template <int arch = sm> BL_DEVICE void mbarrier_complete_tx_peer(u64* word, u32 rank, u32 bytes) {
  BL_TRANSACT("complete_tx", ".cluster.shared::cluster", peer_address<arch>(word, rank));
}

// Each says whether the phase of this parity has ended, and acquires only if so. A fresh barrier
// is in phase 0, and answers true for parity 1.
#define BL_WAIT(opcode, hint, duration)                                                   \
  asm volatile("{ .reg .pred p; " opcode ".shared.b64 p, [%1], %2" hint                   \
               "; selp.u32 %0, 1, 0, p; }"                                                \
               : "=r"(ended) : "r"(shared_address(word)), "r"(parity), "r"(duration) : "memory")

// Never blocks.
template <Scope scope, Order order, int arch = sm>
BL_DEVICE bool mbarrier_test_wait(u64* word, u32 parity) {
  static_assert(arch >= 80, "mbarrier test_wait needs sm_80");
  u32 ended;
#define BL_EMIT(qualifiers, space) BL_WAIT("mbarrier.test_wait.parity" qualifiers, "", 0)
  BL_QUALIFIED(Order::acquire, BL_EMIT)
#undef BL_EMIT
  return ended;
}

// May suspend the thread for a time that the hardware picks.
template <Scope scope, Order order, int arch = sm>
BL_DEVICE bool mbarrier_try_wait(u64* word, u32 parity) {
  static_assert(arch >= 90, "mbarrier try_wait needs sm_90");
  u32 ended;
#define BL_EMIT(qualifiers, space) BL_WAIT("mbarrier.try_wait.parity" qualifiers, "", 0)
  BL_QUALIFIED(Order::acquire, BL_EMIT)
#undef BL_EMIT
  return ended;
}

template <Scope scope, Order order, int arch = sm>
BL_DEVICE bool mbarrier_try_wait(u64* word, u32 parity, u32 limit_ns) {
  static_assert(arch >= 90, "mbarrier try_wait needs sm_90");
  u32 ended;
#define BL_EMIT(qualifiers, space) BL_WAIT("mbarrier.try_wait.parity" qualifiers, ", %3", limit_ns)
  BL_QUALIFIED(Order::acquire, BL_EMIT)
#undef BL_EMIT
  return ended;
}

#undef BL_QUALIFIED
#undef BL_ARRIVE
#undef BL_ARRIVE_ON_PEER
#undef BL_TRANSACT
#undef BL_WAIT

}  // namespace bl::chip
