// The host back end, with the names and meanings of cuda/threads.cuh and cuda/memory.cuh.
// Plain and volatile accesses reach the model through the compiler's thread-sanitizer hooks.
#pragma once

#define BL_DEVICE inline __attribute__((always_inline))

#include "calls.h"

namespace bl {

constexpr int sm = 90;
constexpr bool has_ptx_8_6 = true, has_one_way_fences = true;
constexpr u32 least_warp_size = 32;
BL_DEVICE u32 warp_size() { return host::position().warp_size; }

BL_DEVICE u32 thread_rank() { return host::position().thread_rank; }
BL_DEVICE u32 block_threads() { return host::position().block_threads; }
BL_DEVICE u32 block_rank() { return host::position().block_rank; }
BL_DEVICE u32 grid_blocks() { return host::position().grid_blocks; }

BL_DEVICE void sync_block() { host::barrier(0, 0, true); }

template <class T> BL_DEVICE T& block_shared() {
  static char key;
  return *static_cast<T*>(host::block_shared(&key, sizeof(T), alignof(T)));
}
BL_DEVICE unsigned char* dynamic_shared() {
  return static_cast<unsigned char*>(host::dynamic_shared());
}

BL_DEVICE u64 lane_mask(u32 lanes) { return ~0ull >> (host::most_lanes - lanes); }
BL_DEVICE void sync_warp(u32 lanes = host::most_lanes) { host::meet_lanes(lane_mask(lanes), true); }

namespace host {

BL_DEVICE u64 ballot(u64 mask, bool vote) {
  u64 votes[most_lanes], yes = 0;
  for (u64 came = meet_lanes(mask, false, vote, votes); came != 0; came &= came - 1)
    yes |= votes[__builtin_ctzll(came)] << __builtin_ctzll(came);
  return yes;
}

// A lane that takes no part gives rubbish, as it may on a card.
template <class T> BL_DEVICE T shuffle(u64 mask, T value, u32 from_lane) {
  static_assert(sizeof(T) <= sizeof(u64), "a shuffle moves at most 64 bits");
  u64 bits = 0, values[most_lanes];
  __builtin_memcpy(&bits, &value, sizeof value);
  from_lane %= warp_size();
  bits = meet_lanes(mask, false, bits, values) >> from_lane & 1 ? values[from_lane]
                                                                : 0xa5a5a5a5a5a5a5a5;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T> constexpr u32 width() {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "strong accesses are 32 or 64 bits wide");
  static_assert(T(1) / 2 == 0, "strong accesses take integers: bit_cast a float");
  return sizeof(T);
}

inline u64 sum(u64 old, u64 operand, u64) { return old + operand; }
inline u64 replacement(u64, u64 operand, u64) { return operand; }

BL_DEVICE u64 exchange(void* word, u32 bytes, Scope scope, Order order, u64 value) {
  return used(atomic(word, bytes, scope, order, Atomic::exchange, replacement, value));
}

}  // namespace host

BL_DEVICE bool warp_all(bool vote, u32 lanes = host::most_lanes) {
  return host::ballot(lane_mask(lanes), !vote) == 0;
}
BL_DEVICE u64 warp_ballot(bool vote, u32 lanes = host::most_lanes) {
  return host::ballot(lane_mask(lanes), vote);
}
template <class T> BL_DEVICE T shuffle(T value, u32 from_lane, u32 lanes = host::most_lanes) {
  return host::shuffle(lane_mask(lanes), value, from_lane);
}

// Time is the scheduler's own, at two cycles a nanosecond.
BL_DEVICE u32 cycles() { return u32(host::clock()); }
BL_DEVICE u64 nanoseconds() { return host::clock() / 2; }
BL_DEVICE void sleep_ns(u32 duration) { host::sleep(2ull * duration); }
BL_DEVICE void spin_for(u32 duration) { host::sleep(duration); }
BL_DEVICE void spin_until(u32 cycle) {
  if (const i32 left = i32(cycle - cycles()); left > 0) host::sleep(left);
}

BL_DEVICE void trap() { host::trap(); }
BL_DEVICE void copy_bytes(void* to, const void* from, u64 bytes) {
  __builtin_memcpy(to, from, bytes);
}
BL_DEVICE void inject_delay() {}
BL_DEVICE void note_failed_poll(u64 awaited, u64, u32) { host::note_awaited(awaited); }

template <Scope scope, Order order = Order::relaxed, class T> BL_DEVICE T load(const T* word) {
  static_assert(order == Order::relaxed || order == Order::acquire, "a load cannot release");
  return T(host::load(word, host::width<T>(), scope, order));
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void store(T* word, Same<T> value) {
  static_assert(order == Order::relaxed || order == Order::release, "a store cannot acquire");
  host::store(word, host::width<T>(), scope, order, value);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void add(T* word, Same<T> value) {
  static_assert(order == Order::relaxed || order == Order::release, "use fetch_add to acquire");
  host::atomic(word, host::width<T>(), scope, order, host::Atomic::reduction, host::sum, value);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T fetch_add(T* word, Same<T> value) {
  return T(
      host::atomic(word, host::width<T>(), scope, order, host::Atomic::fetching, host::sum, value));
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T swap(T* word, Same<T> value) {
  return T(host::exchange(word, host::width<T>(), scope, order, value));
}

template <Scope scope, Order order = Order::acq_rel> BL_DEVICE void fence() {
  static_assert(order != Order::relaxed, "a relaxed fence orders nothing");
  host::fence(scope, order);
}

template <Scope scope> BL_DEVICE void fence_sc() {
  host::fence(scope, Order::acq_rel, host::all_memory, true);
}

}  // namespace bl

#include "plain_cuda.cuh"
