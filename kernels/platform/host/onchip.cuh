// The host twins of cuda/{named_barrier,cluster,mbarrier,copy}.cuh.
#pragma once

#include "core.cuh"

namespace bl::chip {

constexpr bool acquire_fence_awaits_loads = true;

BL_DEVICE void barrier_sync(u32 id, u32 threads) { host::barrier(id, threads, true); }
BL_DEVICE void barrier_arrive(u32 id, u32 threads) { host::barrier(id, threads, false); }

template <class T> BL_DEVICE T* peer_pointer(T* shared, u32 rank) {
  return static_cast<T*>(host::peer_pointer(shared, rank));
}
BL_DEVICE u32 cluster_blocks() { return host::position().cluster_blocks; }
BL_DEVICE u32 cluster_rank() { return block_rank() % cluster_blocks(); }
BL_DEVICE void load_own_pair(const u64* pair, u64& first, u64& second) {
  first = load<Scope::cluster>(pair), second = load<Scope::cluster>(pair + 1);
}
template <Order order = Order::release> BL_DEVICE void cluster_arrive() {
  host::cluster_arrive(order);
}
BL_DEVICE void cluster_wait() { host::cluster_wait(); }

BL_DEVICE void fence_release_own_shared() {
  host::fence(Scope::cluster, Order::release, host::own_shared_memory);
}
BL_DEVICE void fence_acquire_cluster_shared() {
  host::fence(Scope::cluster, Order::acquire, host::shared_memory);
}
BL_DEVICE void fence_mbarrier_init() {
  host::fence(Scope::cluster, Order::release, host::mbarrier_inits);
}
BL_DEVICE void fence_async_proxy() { host::fence_async_proxy(false); }
BL_DEVICE void fence_async_proxy_global() { host::fence_async_proxy(true); }

BL_DEVICE void mbarrier_init(u64* word, u32 count) { host::mbarrier_init(word, count); }
BL_DEVICE void mbarrier_inval(u64* word) { host::mbarrier_inval(word); }

template <Scope scope, Order order> BL_DEVICE void mbarrier_arrive(u64* word, u32 count = 1) {
  host::mbarrier_update(word, scope, order, count, 0);
}
template <Scope scope, Order order>
BL_DEVICE void mbarrier_arrive_peer(u64* word, u32 rank, u32 count) {
  mbarrier_arrive<scope, order>(peer_pointer(word, rank), count);
}
template <Scope scope, Order order> BL_DEVICE void mbarrier_arrive_expect_tx(u64* word, u32 bytes) {
  host::mbarrier_update(word, scope, order, 1, bytes);
}
template <Scope scope, Order order>
BL_DEVICE void mbarrier_arrive_expect_tx_peer(u64* word, u32 rank, u32 bytes) {
  mbarrier_arrive_expect_tx<scope, order>(peer_pointer(word, rank), bytes);
}

BL_DEVICE void mbarrier_expect_tx(u64* word, u32 bytes) {
  host::mbarrier_update(word, Scope::block, Order::relaxed, 0, bytes);
}
BL_DEVICE void mbarrier_expect_tx_peer(u64* word, u32 rank, u32 bytes) {
  host::mbarrier_update(peer_pointer(word, rank), Scope::cluster, Order::relaxed, 0, bytes);
}
BL_DEVICE void mbarrier_complete_tx(u64* word, u32 bytes) { mbarrier_expect_tx(word, -bytes); }
BL_DEVICE void mbarrier_complete_tx_peer(u64* word, u32 rank, u32 bytes) {
  mbarrier_expect_tx_peer(word, rank, -bytes);
}

template <Scope scope, Order order> BL_DEVICE bool mbarrier_test_wait(u64* word, u32 parity) {
  return host::mbarrier_test(word, scope, order, parity, false);
}
template <Scope scope, Order order>
BL_DEVICE bool mbarrier_try_wait(u64* word, u32 parity, u32 = 0) {
  return host::mbarrier_test(word, scope, order, parity, true);
}

BL_DEVICE void cp_async_16(void* shared, const void* global) { host::cp_async(shared, global, 16); }
BL_DEVICE void cp_async_arrive_noinc(u64* word) { host::cp_async_arrive(word, true); }
BL_DEVICE void cp_async_arrive(u64* word) { host::cp_async_arrive(word, false); }

BL_DEVICE bool elect_one() { return shuffle(lane_rank(), 0) == lane_rank(); }
BL_DEVICE void bulk_copy(void* shared, const void* global, u32 bytes, u64* word) {
  host::bulk_copy(shared, global, bytes, word);
}
BL_DEVICE void bulk_copy_to_peer(void* to, const void* from, u32 bytes, u64* word, u32 rank) {
  host::bulk_copy(peer_pointer(to, rank), from, bytes, peer_pointer(word, rank));
}
template <class T> BL_DEVICE void store_async(T* slot, Same<T> value, u64* word, u32 rank) {
  host::store_async(peer_pointer(slot, rank), value, host::width<T>(), peer_pointer(word, rank));
}

}  // namespace bl::chip
