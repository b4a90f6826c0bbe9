// Strong accesses and fences of the PTX memory model, on 32- and 64-bit integers.
// A word used at device or system scope must be in global memory.
#pragma once

#include "qualifiers.cuh"
#include "threads.cuh"

#include "../inject.cuh"

namespace bl {
namespace ptx {

template <Scope scope, class T> BL_DEVICE u64 address(const T* word) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "strong accesses are 32 or 64 bits wide");
  static_assert(T(1) / 2 == 0, "strong accesses take integers: bit_cast a float");
  static_assert(scope != Scope::cluster || sm >= 90, "cluster scope needs sm_90");
  return scope >= Scope::device ? __cvta_generic_to_global(word) : reinterpret_cast<u64>(word);
}

}  // namespace ptx

#define BL_ADDRESS "l"(ptx::address<scope>(word))

// Expands instruction(opcode "32", "r") or instruction(opcode "64", "l"), by the width of T.
#define BL_AT_WIDTH(instruction, opcode)                       \
  if constexpr (sizeof(T) == 4) instruction(opcode "32", "r"); \
  else instruction(opcode "64", "l")

// The three shapes of instruction.
#define BL_READ(opcode, reg) \
  asm volatile(opcode " %0, [%1];" : "=" reg(seen) : BL_ADDRESS : "memory")
#define BL_WRITE(opcode, reg) asm volatile(opcode " [%0], %1;" ::BL_ADDRESS, reg(value) : "memory")
#define BL_READ_WRITE(opcode, reg) \
  asm volatile(opcode " %0, [%1], %2;" : "=" reg(old) : BL_ADDRESS, reg(value) : "memory")

template <Scope scope, Order order = Order::relaxed, class T> BL_DEVICE T load(const T* word) {
  static_assert(order == Order::relaxed || order == Order::acquire, "a load cannot release");
  inject_delay();
  T seen;
#define BL_EMIT(qualifiers, space) BL_AT_WIDTH(BL_READ, "ld" qualifiers space ".b")
  BL_WITH_ORDER_AND_SCOPE(order, scope, BL_EMIT)
#undef BL_EMIT
  return seen;
}

// A relaxed load of each of two words that are aligned together, in one instruction.
template <Scope scope> BL_DEVICE void load_words(const u64* word, u64 (&seen)[2]) {
  inject_delay();
#define BL_EMIT(qualifiers, space)                             \
  asm volatile("ld" qualifiers space ".v2.b64 {%0, %1}, [%2];" \
               : "=l"(seen[0]), "=l"(seen[1]) : BL_ADDRESS : "memory")
  BL_WITH_SCOPE(".relaxed", scope, BL_EMIT)
#undef BL_EMIT
}

// The same for four 32-bit words.
template <Scope scope> BL_DEVICE void load_words(const u32* word, u32 (&seen)[4]) {
  inject_delay();
#define BL_EMIT(qualifiers, space)                                          \
  asm volatile("ld" qualifiers space ".v4.b32 {%0, %1, %2, %3}, [%4];"      \
               : "=r"(seen[0]), "=r"(seen[1]), "=r"(seen[2]), "=r"(seen[3]) \
               : BL_ADDRESS : "memory")
  BL_WITH_SCOPE(".relaxed", scope, BL_EMIT)
#undef BL_EMIT
}

// A relaxed store of each of two words that are aligned together, in one instruction.
template <Scope scope> BL_DEVICE void store_words(u64* word, const u64 (&values)[2]) {
  inject_delay();
#define BL_EMIT(qualifiers, space)                             \
  asm volatile("st" qualifiers space ".v2.b64 [%0], {%1, %2};" \
               ::BL_ADDRESS, "l"(values[0]), "l"(values[1]) : "memory")
  BL_WITH_SCOPE(".relaxed", scope, BL_EMIT)
#undef BL_EMIT
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void store(T* word, Same<T> value) {
  static_assert(order == Order::relaxed || order == Order::release, "a store cannot acquire");
  inject_delay();
#define BL_EMIT(qualifiers, space) BL_AT_WIDTH(BL_WRITE, "st" qualifiers space ".b")
  BL_WITH_ORDER_AND_SCOPE(order, scope, BL_EMIT)
#undef BL_EMIT
}

// A relaxed unsigned maximum that returns nothing.
template <Scope scope, class T> BL_DEVICE void raise_to(T* word, Same<T> value) {
  inject_delay();
#define BL_EMIT(qualifiers, space) BL_AT_WIDTH(BL_WRITE, "red" qualifiers space ".max.u")
  BL_WITH_SCOPE(".relaxed", scope, BL_EMIT)
#undef BL_EMIT
}

// Returns nothing, so the thread does not wait for it. It cannot begin an acquire pattern.
template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE void add(T* word, Same<T> value) {
  static_assert(order == Order::relaxed || order == Order::release, "use fetch_add to acquire");
  inject_delay();
#define BL_EMIT(qualifiers, space) BL_AT_WIDTH(BL_WRITE, "red" qualifiers space ".add.u")
  BL_WITH_ORDER_AND_SCOPE(order, scope, BL_EMIT)
#undef BL_EMIT
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T fetch_add(T* word, Same<T> value) {
  inject_delay();
  T old;
#define BL_EMIT(qualifiers, space) BL_AT_WIDTH(BL_READ_WRITE, "atom" qualifiers space ".add.u")
  BL_WITH_ORDER_AND_SCOPE(order, scope, BL_EMIT)
#undef BL_EMIT
  return old;
}

template <Scope scope, Order order = Order::relaxed, class T>
BL_DEVICE T swap(T* word, Same<T> value) {
  inject_delay();
  T old;
#define BL_EMIT(qualifiers, space) BL_AT_WIDTH(BL_READ_WRITE, "atom" qualifiers space ".exch.b")
  BL_WITH_ORDER_AND_SCOPE(order, scope, BL_EMIT)
#undef BL_EMIT
  return old;
}

#define BL_EMIT(qualifiers, space) asm volatile("fence" qualifiers ";" ::: "memory")

// Where there are no one-way fences, this is the two-way fence, which is stronger and slower.
template <Scope scope, Order order = Order::acq_rel> BL_DEVICE void fence() {
  static_assert(order != Order::relaxed, "a relaxed fence orders nothing");
  static_assert(scope != Scope::cluster || sm >= 90, "cluster scope needs sm_90");
  constexpr Order available = has_one_way_fences ? order : Order::acq_rel;
  inject_delay();
  BL_WITH_ORDER_AND_SCOPE(available, scope, BL_EMIT)
}

// Sequentially consistent, as __threadfence() is.
template <Scope scope> BL_DEVICE void fence_sc() {
  inject_delay();
  BL_WITH_SCOPE(".sc", scope, BL_EMIT)
}

#undef BL_EMIT
#undef BL_ADDRESS
#undef BL_AT_WIDTH
#undef BL_READ
#undef BL_WRITE
#undef BL_READ_WRITE

}  // namespace bl
