// Strong accesses and fences of the PTX memory model, on 32- and 64-bit integers.
// A word used at device or system scope must be in global memory.
#pragma once

#include "inject.cuh"

namespace bl {
namespace ptx {

template <Scope> struct ScopeName;
template <> struct ScopeName<Scope::block> { static constexpr char text[] = ".cta"; };
template <> struct ScopeName<Scope::cluster> { static constexpr char text[] = ".cluster"; };
template <> struct ScopeName<Scope::device> { static constexpr char text[] = ".gpu"; };
template <> struct ScopeName<Scope::system> { static constexpr char text[] = ".sys"; };

template <Order> struct OrderName;
template <> struct OrderName<Order::relaxed> { static constexpr char text[] = ".relaxed"; };
template <> struct OrderName<Order::acquire> { static constexpr char text[] = ".acquire"; };
template <> struct OrderName<Order::release> { static constexpr char text[] = ".release"; };
template <> struct OrderName<Order::acq_rel> { static constexpr char text[] = ".acq_rel"; };

// Naming the state space spares every atomic a run-time test for shared memory.
template <bool global> struct SpaceName { static constexpr char text[] = ""; };
template <> struct SpaceName<true> { static constexpr char text[] = ".global"; };

template <Scope scope, class T> BL_DEVICE u64 address(const T* word) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "strong accesses are 32 or 64 bits wide");
  static_assert(T(1) / 2 == 0, "strong accesses take integers: bit_cast a float");
  static_assert(scope != Scope::cluster || sm >= 90, "cluster scope needs sm_90");
  return scope >= Scope::device ? __cvta_generic_to_global(word) : reinterpret_cast<u64>(word);
}

}  // namespace ptx

// Operands: the address, the order, the scope and the state space.
#define BL_ACCESS                                                           \
  "l"(ptx::address<scope>(word)), "C"(ptx::OrderName<order>::text),         \
      "C"(ptx::ScopeName<scope>::text), "C"(ptx::SpaceName<(scope >= Scope::device)>::text)

// Emits `instruction(bits, register constraint)` at the width of T.
#define BL_AT_WIDTH(instruction)                        \
  inject_delay();                                       \
  if constexpr (sizeof(T) == 4) instruction("32", "r"); \
  else instruction("64", "l")

template <Scope scope, Order order = Order::relaxed, class T> BL_DEVICE T load(const T* word) {
  static_assert(order == Order::relaxed || order == Order::acquire, "a load cannot release");
  T seen;
#define BL_LOAD(bits, reg) \
  asm volatile("ld%2%3%4.b" bits " %0, [%1];" : "=" reg(seen) : BL_ACCESS : "memory")
  BL_AT_WIDTH(BL_LOAD);
  return seen;
}

// A relaxed load of each of two words that are aligned together, in one instruction.
template <Scope scope> BL_DEVICE void load_words(const u64* word, u64 (&seen)[2]) {
  constexpr Order order = Order::relaxed;
  inject_delay();
  asm volatile("ld%3%4%5.v2.b64 {%0, %1}, [%2];"
               : "=l"(seen[0]), "=l"(seen[1])
               : BL_ACCESS
               : "memory");
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void store(T* word, Same<T> value) {
  static_assert(order == Order::relaxed || order == Order::release, "a store cannot acquire");
#define BL_STORE(bits, reg) \
  asm volatile("st%1%2%3.b" bits " [%0], %4;" ::BL_ACCESS, reg(value) : "memory")
  BL_AT_WIDTH(BL_STORE);
}

// Returns nothing, so the thread does not wait for it. It cannot begin an acquire pattern.
template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void add(T* word, Same<T> value) {
  static_assert(order == Order::relaxed || order == Order::release, "use fetch_add to acquire");
#define BL_ADD(bits, reg) \
  asm volatile("red%1%2%3.add.u" bits " [%0], %4;" ::BL_ACCESS, reg(value) : "memory")
  BL_AT_WIDTH(BL_ADD);
}

#define BL_ATOM(operation, reg)                         \
  asm volatile("atom%2%3%4." operation " %0, [%1], %5;" \
               : "=" reg(old) : BL_ACCESS, reg(value) : "memory")

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T fetch_add(T* word, Same<T> value) {
  T old;
#define BL_FETCH_ADD(bits, reg) BL_ATOM("add.u" bits, reg)
  BL_AT_WIDTH(BL_FETCH_ADD);
  return old;
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T swap(T* word, Same<T> value) {
  T old;
#define BL_SWAP(bits, reg) BL_ATOM("exch.b" bits, reg)
  BL_AT_WIDTH(BL_SWAP);
  return old;
}

#undef BL_ACCESS
#undef BL_AT_WIDTH
#undef BL_LOAD
#undef BL_STORE
#undef BL_ADD
#undef BL_ATOM
#undef BL_FETCH_ADD
#undef BL_SWAP

// One-way fences need sm_90; older cards get the two-way fence, which is stronger.
template <Scope scope, Order order = Order::acq_rel> BL_DEVICE void fence() {
  static_assert(order != Order::relaxed, "a relaxed fence orders nothing");
  static_assert(scope != Scope::cluster || sm >= 90, "cluster scope needs sm_90");
  inject_delay();
  asm volatile("fence%0%1;" ::"C"(ptx::OrderName<(sm >= 90 ? order : Order::acq_rel)>::text),
               "C"(ptx::ScopeName<scope>::text) : "memory");
}

// Sequentially consistent, as __threadfence() is.
template <Scope scope> BL_DEVICE void fence_sc() {
  inject_delay();
  asm volatile("fence.sc%0;" ::"C"(ptx::ScopeName<scope>::text) : "memory");
}

}  // namespace bl
