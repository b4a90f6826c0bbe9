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

#define BL_QUALIFIERS "C"(ptx::OrderName<order>::text), "C"(ptx::ScopeName<scope>::text)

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
  require_qualifiers<scope, order, Order::release>();
  inject_delay();
  asm volatile("mbarrier.arrive%0%1.shared.b64 _, [%2];" ::BL_QUALIFIERS, "r"(shared_address(word))
               : "memory");
}

// An arrival with an operand, on this block's word or a peer's.
#define BL_ARRIVE(name, kind, space, address, operand)                                       \
  static_assert(arch >= 90, "mbarrier " name " needs sm_90");                                \
  require_qualifiers<scope, order, Order::release>();                                        \
  inject_delay();                                                                            \
  asm volatile("mbarrier." kind "%0%1.shared::" space ".b64 _, [%2], %3;" ::BL_QUALIFIERS,   \
               "r"(address), "r"(operand) : "memory")

template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive(u64* word, u32 count) {
  BL_ARRIVE("arrive with a count", "arrive", "cta", shared_address(word), count);
}

template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive_peer(u64* word, u32 rank, u32 count) {
  BL_ARRIVE("arrive on a peer", "arrive", "cluster", peer_address<arch>(word, rank), count);
}

// Expects the bytes, then arrives once.
template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive_expect_tx(u64* word, u32 bytes) {
  BL_ARRIVE("arrive_expect_tx", "arrive.expect_tx", "cta", shared_address(word), bytes);
}

template <Scope scope, Order order, int arch = sm>
BL_DEVICE void mbarrier_arrive_expect_tx_peer(u64* word, u32 rank, u32 bytes) {
  BL_ARRIVE("arrive_expect_tx", "arrive.expect_tx", "cluster", peer_address<arch>(word, rank),
            bytes);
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
#define BL_WAIT(kind, hint, duration)                                                        \
  require_qualifiers<scope, order, Order::acquire>();                                        \
  inject_delay();                                                                            \
  u32 ended;                                                                                 \
  asm volatile("{ .reg .pred p; mbarrier." kind ".parity%1%2.shared.b64 p, [%3], %4" hint    \
               "; selp.u32 %0, 1, 0, p; }"                                                   \
               : "=r"(ended)                                                                 \
               : BL_QUALIFIERS, "r"(shared_address(word)), "r"(parity), "r"(duration)        \
               : "memory");                                                                  \
  return ended

// Never blocks.
template <Scope scope, Order order, int arch = sm>
BL_DEVICE bool mbarrier_test_wait(u64* word, u32 parity) {
  static_assert(arch >= 80, "mbarrier test_wait needs sm_80");
  BL_WAIT("test_wait", "", 0);
}

// May suspend the thread for a time that the hardware picks.
template <Scope scope, Order order, int arch = sm>
BL_DEVICE bool mbarrier_try_wait(u64* word, u32 parity) {
  static_assert(arch >= 90, "mbarrier try_wait needs sm_90");
  BL_WAIT("try_wait", "", 0);
}

template <Scope scope, Order order, int arch = sm>
BL_DEVICE bool mbarrier_try_wait(u64* word, u32 parity, u32 suspend_ns) {
  static_assert(arch >= 90, "mbarrier try_wait needs sm_90");
  BL_WAIT("try_wait", ", %5", suspend_ns);
}

#undef BL_QUALIFIERS
#undef BL_ARRIVE
#undef BL_TRANSACT
#undef BL_WAIT

}  // namespace bl::chip
