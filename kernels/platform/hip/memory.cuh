// Scoped atomic accesses and fences of LLVM's memory model for AMD GPUs.
#pragma once

#include "threads.cuh"

#include "../inject.cuh"

namespace bl {

// An acquire only invalidates caches, and a release only drains and writes back.
constexpr bool has_one_way_fences = true;

namespace amd {

template <Scope scope> constexpr int scope_id() {
  static_assert(scope != Scope::cluster, "AMD cards have no clusters");
  if (scope == Scope::block) return __HIP_MEMORY_SCOPE_WORKGROUP;
  if (scope == Scope::device) return __HIP_MEMORY_SCOPE_AGENT;
  return __HIP_MEMORY_SCOPE_SYSTEM;
}

constexpr int order_id(Order order) {
  if (order == Order::relaxed) return __ATOMIC_RELAXED;
  if (order == Order::acquire) return __ATOMIC_ACQUIRE;
  if (order == Order::release) return __ATOMIC_RELEASE;
  return __ATOMIC_ACQ_REL;
}

// As constants, the two select one instruction even with no optimisation.
template <Scope scope> constexpr int scope_of = scope_id<scope>();
template <Order order> constexpr int order_of = order_id(order);

// The builtin takes its order and its scope only as literals.
#define BL_FENCE(order)                                                              \
  if constexpr (amd::scope_of<scope> == __HIP_MEMORY_SCOPE_WORKGROUP)                \
    __builtin_amdgcn_fence(order, "workgroup");                                      \
  else if constexpr (scope == Scope::device) __builtin_amdgcn_fence(order, "agent"); \
  else __builtin_amdgcn_fence(order, "")

}  // namespace amd

template <Scope scope, Order order = Order::relaxed, class T> BL_DEVICE T load(const T* word) {
  inject_delay();
  return __hip_atomic_load(word, amd::order_of<order>, amd::scope_of<scope>);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void store(T* word, Same<T> value) {
  inject_delay();
  __hip_atomic_store(word, value, amd::order_of<order>, amd::scope_of<scope>);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T fetch_add(T* word, Same<T> value) {
  inject_delay();
  return __hip_atomic_fetch_add(word, value, amd::order_of<order>, amd::scope_of<scope>);
}

template <Scope scope, class T> BL_DEVICE void raise_to(T* word, Same<T> value) {
  inject_delay();
  __hip_atomic_fetch_max(word, value, __ATOMIC_RELAXED, amd::scope_of<scope>);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void add(T* word, Same<T> value) {
  fetch_add<scope, order>(word, value);
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T swap(T* word, Same<T> value) {
  inject_delay();
  return __hip_atomic_exchange(word, value, amd::order_of<order>, amd::scope_of<scope>);
}

template <Scope scope, Order order = Order::acq_rel> BL_DEVICE void fence() {
  inject_delay();
  if constexpr (order == Order::acquire) { BL_FENCE(__ATOMIC_ACQUIRE); }
  else if constexpr (order == Order::release) { BL_FENCE(__ATOMIC_RELEASE); }
  else { BL_FENCE(__ATOMIC_ACQ_REL); }
}

template <Scope scope> BL_DEVICE void fence_sc() {
  inject_delay();
  BL_FENCE(__ATOMIC_SEQ_CST);
}

#undef BL_FENCE

}  // namespace bl
