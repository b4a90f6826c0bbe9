// Operands with a legal range, which ptxas does not enforce. Given as `constant<n>`, a bad one is a
// compile error. Given at run time, it prints its rule and traps; `allows` tells the host first.
#pragma once

#ifndef __CUDACC_RTC__
#ifndef __HIPCC_RTC__
#include <stdio.h>
#endif
#endif

#include "../platform/platform.cuh"

#define BL_REQUIRE(holds, rule) \
  if (!(holds)) printf("barrierlab: " rule "\n"), bl::trap()

#ifdef __CUDACC_RTC__
#define BL_HOST_RULE(holds)
#else
#define BL_HOST_RULE(holds) \
  static constexpr bool allows(u32 n) { return holds; }
#endif

// `holds` is an expression in `n`.
#define BL_CHECKED(Name, holds, rule)                                                        \
  struct Name {                                                                              \
    template <u32 n> BL_DEVICE Name(Constant<n>) : value(n) { static_assert(holds, rule); }  \
    BL_DEVICE Name(u32 n) : value(n) { BL_REQUIRE(holds, rule); }                            \
    BL_HOST_RULE(holds)                                                                      \
    u32 value;                                                                               \
  }

namespace bl {

template <u32 n> struct Constant {};
template <u32 n> constexpr Constant<n> constant{};

BL_CHECKED(ArrivalCount, n >= 1 && n < 1 << 20, "an arrival count must be 1 to 1048575");

}  // namespace bl
