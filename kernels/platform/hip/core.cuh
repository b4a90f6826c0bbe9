// The HIP back end, with the names and meanings of cuda/threads.cuh and cuda/memory.cuh.
#pragma once

#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif

#define BL_DEVICE __device__ inline __attribute__((always_inline))

#include "../types.cuh"
#include "../simt.cuh"

namespace bl {

constexpr u32 least_warp_size = 32;
BL_DEVICE u32 warp_size() { return warpSize; }

// A wave runs in lockstep, so its operations need no lane count.
BL_DEVICE void sync_warp(u32 = 0) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
BL_DEVICE bool warp_all(bool vote, u32 = 0) { return __all(vote); }
template <class T> BL_DEVICE T shuffle(T value, u32 from_lane, u32 = 0) {
  return __shfl(value, int(from_lane));
}

// RDNA 3's own cycle counter has only 20 bits; clock64() is wide on every card.
BL_DEVICE u32 cycles() { return u32(clock64()); }
// Takes the wall clock to tick at 100 MHz. A slower one only lengthens the poll's time-out.
BL_DEVICE u64 nanoseconds() { return u64(wall_clock64()) * 10; }
// s_sleep(1) lasts about 64 cycles.
BL_DEVICE void sleep_ns(u32 duration) {
  for (u32 slept = 0; slept < duration; slept += 32) __builtin_amdgcn_s_sleep(1);
}
BL_DEVICE void trap() { __builtin_trap(); }
BL_DEVICE void copy_bytes(void* to, const void* from, u64 bytes) {
  __builtin_memcpy(to, from, bytes);
}
BL_DEVICE void inject_delay() {}
BL_DEVICE void note_failed_poll(u64, u64, u32) {}

namespace amd {

template <Scope scope> struct ScopeId {
  static_assert(scope != Scope::cluster, "AMD cards have no clusters");
  static constexpr int value = scope == Scope::block    ? __HIP_MEMORY_SCOPE_WORKGROUP
                               : scope == Scope::device ? __HIP_MEMORY_SCOPE_AGENT
                                                        : __HIP_MEMORY_SCOPE_SYSTEM;
};

template <Order order>
constexpr int order_id = order == Order::relaxed   ? __ATOMIC_RELAXED
                         : order == Order::acquire ? __ATOMIC_ACQUIRE
                         : order == Order::release ? __ATOMIC_RELEASE
                                                   : __ATOMIC_ACQ_REL;

// The builtin takes its order and its scope only as literals.
#define BL_FENCE(order)                                                              \
  if constexpr (amd::ScopeId<scope>::value == __HIP_MEMORY_SCOPE_WORKGROUP)          \
    __builtin_amdgcn_fence(order, "workgroup");                                      \
  else if constexpr (scope == Scope::device) __builtin_amdgcn_fence(order, "agent"); \
  else __builtin_amdgcn_fence(order, "")

}  // namespace amd

template <Scope scope, Order order = Order::relaxed, class T> BL_DEVICE T load(const T* word) {
  return __hip_atomic_load(word, amd::order_id<order>, amd::ScopeId<scope>::value);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void store(T* word, Same<T> value) {
  __hip_atomic_store(word, value, amd::order_id<order>, amd::ScopeId<scope>::value);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T fetch_add(T* word, Same<T> value) {
  return __hip_atomic_fetch_add(word, value, amd::order_id<order>, amd::ScopeId<scope>::value);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void add(T* word, Same<T> value) {
  fetch_add<scope, order>(word, value);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T swap(T* word, Same<T> value) {
  return __hip_atomic_exchange(word, value, amd::order_id<order>, amd::ScopeId<scope>::value);
}

template <Scope scope, Order order = Order::acq_rel> BL_DEVICE void fence() {
  if constexpr (order == Order::acquire) { BL_FENCE(__ATOMIC_ACQUIRE); }
  else if constexpr (order == Order::release) { BL_FENCE(__ATOMIC_RELEASE); }
  else { BL_FENCE(__ATOMIC_ACQ_REL); }
}

template <Scope scope> BL_DEVICE void fence_sc() { BL_FENCE(__ATOMIC_SEQ_CST); }

#undef BL_FENCE

}  // namespace bl

#include "../spin.cuh"
