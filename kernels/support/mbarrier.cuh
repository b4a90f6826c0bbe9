// The hardware mbarrier, as an object in shared memory. An operation that the architecture lacks
// does not compile. A wait names a phase, counted from 0, by its number or by its parity, which is
// all that the hardware keeps: so it may name only the current phase or the one before.
#pragma once

#include "../platform/onchip.cuh"
#include "checked.cuh"

namespace bl {

BL_CHECKED(TxBytes, n < 1 << 20, "a transaction byte count must be 0 to 1048575");
BL_CHECKED(BulkBytes, n % 16 == 0 && n >= 16 && n < 1 << 20,
           "a bulk copy's byte count must be a multiple of 16, from 16 to 1048560");
BL_CHECKED(ClusterRank, n < 16, "a cluster rank must be 0 to 15");

// A rank that is known to be below the cluster's size.
struct RankInCluster { u32 value; };

// Shares the cluster's ranks among `callers` threads, of which this is number `caller`.
template <class Action> BL_DEVICE void for_my_peers(u32 caller, u32 callers, Action action) {
#pragma unroll 1
  for (u32 rank = caller; rank < chip::cluster_blocks(); rank += callers)
    action(RankInCluster{rank});
}

// The same mbarrier in a block of this cluster, which must have initialised it and not have exited.
// It cannot be waited on from here. Arrivals release at cluster scope unless told otherwise.
template <int arch = sm> class PeerMbarrier {
 public:
  BL_DEVICE PeerMbarrier(u64* word, RankInCluster rank) : word_(word), rank_(rank.value) {}

  template <Scope scope = Scope::cluster, Order order = Order::release>
  BL_DEVICE void arrive(ArrivalCount count = Constant<1>{}) const {
    chip::mbarrier_arrive_peer<scope, order>(word_, rank_, count.value);
  }
  template <Scope scope = Scope::cluster, Order order = Order::release>
  BL_DEVICE void arrive_expect_tx(TxBytes bytes) const {
    chip::mbarrier_arrive_expect_tx_peer<scope, order>(word_, rank_, bytes.value);
  }
  BL_DEVICE void expect_tx(TxBytes bytes) const {
    chip::mbarrier_expect_tx_peer(word_, rank_, bytes.value);
  }
  BL_DEVICE void complete_tx(TxBytes bytes) const {
    chip::mbarrier_complete_tx_peer(word_, rank_, bytes.value);
  }

  BL_DEVICE void arrive_if(bool condition) const {
    if (condition) arrive();
  }

  // These write the peer's copy of `to`, and complete as many bytes on its barrier.
  template <class T> BL_DEVICE void store(T* to, Same<T> value) const {
    chip::store_async(to, value, word_, rank_);
  }
  BL_DEVICE void bulk_copy(void* to, const void* from_shared, BulkBytes bytes) const {
    chip::bulk_copy_to_peer(to, from_shared, bytes.value, word_, rank_);
  }

 private:
  u64* word_;
  u32 rank_;
};

// A template only so that each member is compiled, or refused, when it is called.
template <int arch = sm> class BasicMbarrier {
 public:
  // Others may use it after a block barrier; peers, after `publish_mbarriers`.
  BL_DEVICE void init(ArrivalCount count) { chip::mbarrier_init(&word_, count.value); }
  // Needed before its memory is initialised again, or used for anything else.
  BL_DEVICE void inval() { chip::mbarrier_inval(&word_); }

  template <Scope scope = Scope::block, Order order = Order::release> BL_DEVICE void arrive() {
    chip::mbarrier_arrive<scope, order>(&word_);
  }
  template <Scope scope = Scope::block, Order order = Order::release>
  BL_DEVICE void arrive(ArrivalCount count) {
    chip::mbarrier_arrive<scope, order>(&word_, count.value);
  }
  template <Scope scope = Scope::block, Order order = Order::release>
  BL_DEVICE void arrive_expect_tx(TxBytes bytes) {
    chip::mbarrier_arrive_expect_tx<scope, order>(&word_, bytes.value);
  }
  BL_DEVICE void expect_tx(TxBytes bytes) { chip::mbarrier_expect_tx(&word_, bytes.value); }
  BL_DEVICE void complete_tx(TxBytes bytes) { chip::mbarrier_complete_tx(&word_, bytes.value); }

  // One of the counted arrivals, made when this thread's earlier cp.async copies are done.
  BL_DEVICE void arrive_after_copies() { chip::cp_async_arrive_noinc(&word_); }
  // Keeps the phase open until then, and is not counted.
  BL_DEVICE void hold_for_copies() { chip::cp_async_arrive(&word_); }

  // Completes as many bytes here. Both addresses are multiples of 16.
  BL_DEVICE void bulk_copy(void* to_shared, const void* from_global, BulkBytes bytes) {
    chip::bulk_copy(to_shared, from_global, bytes.value, &word_);
  }

  // Checking a rank takes a branch: keep the peer outside a hot loop, or use `for_my_peers`.
  BL_DEVICE PeerMbarrier<arch> peer(u32 rank) {
    BL_REQUIRE(rank < chip::cluster_blocks(), "a peer's rank must be below the cluster size");
    return peer(RankInCluster{rank});
  }
  BL_DEVICE PeerMbarrier<arch> peer(RankInCluster rank) { return {&word_, rank}; }
  template <u32 n> BL_DEVICE PeerMbarrier<arch> peer(Constant<n> rank) {
    return peer(ClusterRank(rank).value);
  }

  // Whether the phase has ended. `peek` never blocks; `try_wait` may, for a while.
  // Data from another block needs Scope::cluster.
  template <Scope scope = Scope::block, Order order = Order::acquire>
  BL_DEVICE bool peek(u32 phase) {
    return chip::mbarrier_test_wait<scope, order>(&word_, phase % 2);
  }
  template <Scope scope = Scope::block, Order order = Order::acquire>
  BL_DEVICE bool try_wait(u32 phase) {
    return chip::mbarrier_try_wait<scope, order>(&word_, phase % 2);
  }
  template <Scope scope = Scope::block, Order order = Order::acquire>
  BL_DEVICE bool try_wait(u32 phase, u32 suspend_ns) {
    return chip::mbarrier_try_wait<scope, order>(&word_, phase % 2, suspend_ns);
  }

  // Blocks, by try_wait where the card has it.
  template <Scope scope = Scope::block, Order order = Order::acquire>
  BL_DEVICE void wait(u32 phase) {
    if constexpr (arch >= 90) until(phase, [&] { return try_wait<scope, order>(phase); });
    else spin<scope, order>(phase);
  }
  // The hint costs instructions, so it starts with the second attempt.
  template <Scope scope = Scope::block, Order order = Order::acquire>
  BL_DEVICE void wait(u32 phase, u32 suspend_ns) {
    until(phase, [&] { return try_wait<scope, order>(phase); },
          [&] { return try_wait<scope, order>(phase, suspend_ns); });
  }
  template <Scope scope = Scope::block, Order order = Order::acquire>
  BL_DEVICE void spin(u32 phase) {
    until(phase, [&] { return peek<scope, order>(phase); });
  }

  // Where the condition is false these do nothing, and there is nothing to wait for: they say true.
  BL_DEVICE bool peek_if(bool condition, u32 phase) { return !condition || peek(phase); }
  BL_DEVICE bool try_wait_if(bool condition, u32 phase) { return !condition || try_wait(phase); }
  BL_DEVICE void arrive_if(bool condition) {
    if (condition) arrive();
  }
  BL_DEVICE void arrive_expect_tx_if(bool condition, TxBytes bytes) {
    if (condition) arrive_expect_tx(bytes);
  }

 private:
  // A wait that succeeds at once pays nothing for the bound, not even a jump over it.
  template <class First, class Later>
  BL_DEVICE static void until(u32 phase, First ended_at_once, Later ended) {
    chip::hint_frequency<1000>();
    if (!ended_at_once()) {
      chip::hint_frequency<1>();
      for (Poll poll; !ended(); poll.again(phase + 1, phase)) chip::hint_frequency<1>();
      chip::hint_frequency<1>();
    }
    chip::hint_frequency<1000>();
  }

  template <class Attempt> BL_DEVICE static void until(u32 phase, Attempt ended) {
    until(phase, ended, ended);
  }

  u64 word_;
};

using Mbarrier = BasicMbarrier<>;

// By every thread of the cluster, after `init`: from here on, peers may signal this block.
template <int arch = sm> BL_DEVICE void publish_mbarriers() {
  chip::fence_mbarrier_init();  // far cheaper than a release of all memory
  chip::cluster_arrive<Order::relaxed>();
  chip::cluster_wait();
}

}  // namespace bl
