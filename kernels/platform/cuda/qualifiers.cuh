// Spells an Order and a Scope as PTX qualifiers. An asm statement takes only string literals in
// older CUDA 12 compilers, so each macro picks among copies of `emit`, which is itself a macro.
#pragma once

#include "../types.cuh"

// Expands emit(".release"), or whichever order is named.
#define BL_WITH_ORDER(order, emit)                                  \
  if constexpr (order == Order::relaxed) { emit(".relaxed"); }      \
  else if constexpr (order == Order::acquire) { emit(".acquire"); } \
  else if constexpr (order == Order::release) { emit(".release"); } \
  else { emit(".acq_rel"); }

// Expands emit(prefix ".gpu", ".global"). The second argument is the state space that the scope
// implies, if any. Naming it spares every atomic a run-time test for shared memory.
#define BL_WITH_SCOPE(prefix, scope, emit)                                       \
  if constexpr (scope == Scope::block) { emit(prefix ".cta", ""); }              \
  else if constexpr (scope == Scope::cluster) { emit(prefix ".cluster", ""); }   \
  else if constexpr (scope == Scope::device) { emit(prefix ".gpu", ".global"); } \
  else { emit(prefix ".sys", ".global"); }

// Expands emit(".release.gpu", ".global").
#define BL_WITH_ORDER_AND_SCOPE(order, scope, emit)                                      \
  if constexpr (order == Order::relaxed) { BL_WITH_SCOPE(".relaxed", scope, emit) }      \
  else if constexpr (order == Order::acquire) { BL_WITH_SCOPE(".acquire", scope, emit) } \
  else if constexpr (order == Order::release) { BL_WITH_SCOPE(".release", scope, emit) } \
  else { BL_WITH_SCOPE(".acq_rel", scope, emit) }
