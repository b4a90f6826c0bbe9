// CUDA's own spellings, so that a header with none of our primitives runs on the host too.
// Its atomics are relaxed, and its fences sequentially consistent, as on a card.
#pragma once

#include <stdint.h>
#include <stdio.h>

// What a header prints is kept, to explain a trap.
#define printf bl::host::print

#define __CUDA_ARCH__ 900
#define __host__
#define __global__
#define __launch_bounds__(...)
#define __device__
#define __constant__
#define __noinline__
#define __forceinline__ BL_DEVICE
#define __align__(bytes) __attribute__((aligned(bytes)))
// The model gives each block its own copy of the thread-local segment.
#define __shared__ thread_local

#define threadIdx (bl::host::position().thread)
#define blockIdx (bl::host::position().block)
#define blockDim (bl::host::position().block_extent)
#define gridDim (bl::host::position().grid_extent)
#define warpSize (int(bl::warp_size()))

using uint3 = bl::host::Dim3;
using dim3 = bl::host::Dim3;
struct alignas(16) uint4 { unsigned x, y, z, w; };

#define BL_ATOMIC_AT(name, scope, parameters, operands, result)                                   \
  template <class T> BL_DEVICE T name(T* word, parameters) {                                      \
    static_assert(T(1) / 2 == 0, "the CPU checker has no floating-point atomics");                \
    const bl::host::Change change = [](bl::u64 old_bits, bl::u64 a_bits, bl::u64 b_bits) {        \
      [[maybe_unused]] const T old = T(old_bits), a = T(a_bits), b = T(b_bits);                   \
      return bl::u64(result);                                                                     \
    };                                                                                            \
    return T(bl::host::atomic(word, sizeof(T), bl::Scope::scope, bl::Order::relaxed,              \
                              bl::host::Atomic::fetching, change, operands));                     \
  }
#define BL_ONE(type) type first
#define BL_TWO(type) type first, type second
#define BL_ATOMIC(name, operands, result)                                       \
  BL_ATOMIC_AT(name##_block, block, operands(bl::Same<T>), operands(), result)  \
  BL_ATOMIC_AT(name, device, operands(bl::Same<T>), operands(), result)         \
  BL_ATOMIC_AT(name##_system, system, operands(bl::Same<T>), operands(), result)

BL_ATOMIC(atomicAdd, BL_ONE, old + a)
BL_ATOMIC(atomicSub, BL_ONE, old - a)
BL_ATOMIC(atomicMin, BL_ONE, a < old ? a : old)
BL_ATOMIC(atomicMax, BL_ONE, a > old ? a : old)
BL_ATOMIC(atomicInc, BL_ONE, old >= a ? 0 : old + 1)
BL_ATOMIC(atomicDec, BL_ONE, old == 0 || old > a ? a : old - 1)
BL_ATOMIC(atomicAnd, BL_ONE, old & a)
BL_ATOMIC(atomicOr, BL_ONE, old | a)
BL_ATOMIC(atomicXor, BL_ONE, old ^ a)
BL_ATOMIC(atomicCAS, BL_TWO, old == a ? b : old)

#define BL_EXCHANGE(name, scope)                                    \
  template <class T> BL_DEVICE T name(T* word, bl::Same<T> value) { \
    return bl::swap<bl::Scope::scope>(word, value);                 \
  }
BL_EXCHANGE(atomicExch_block, block)
BL_EXCHANGE(atomicExch, device)
BL_EXCHANGE(atomicExch_system, system)

#undef BL_EXCHANGE
#undef BL_ATOMIC
#undef BL_ATOMIC_AT
#undef BL_ONE
#undef BL_TWO

BL_DEVICE void __threadfence_block() { bl::fence_sc<bl::Scope::block>(); }
BL_DEVICE void __threadfence() { bl::fence_sc<bl::Scope::device>(); }
BL_DEVICE void __threadfence_system() { bl::fence_sc<bl::Scope::system>(); }

BL_DEVICE void __syncthreads() { bl::sync_block(); }
BL_DEVICE int __syncthreads_count(int vote) { return bl::host::barrier(0, 0, true, vote); }
BL_DEVICE int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
BL_DEVICE int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }

namespace bl::host {
// CUDA's full mask stands for the whole of a wider wave too.
BL_DEVICE u64 widened(unsigned mask) { return mask == ~0u ? ~0ull : mask; }
BL_DEVICE u32 lane() { return thread_rank() % warp_size(); }
}  // namespace bl::host

BL_DEVICE void __syncwarp(unsigned mask = ~0u) {
  bl::host::meet_lanes(bl::host::widened(mask), true);
}
BL_DEVICE unsigned __ballot_sync(unsigned mask, int vote) {
  return bl::host::ballot(bl::host::widened(mask), vote);
}
BL_DEVICE int __any_sync(unsigned mask, int vote) {
  return bl::host::ballot(bl::host::widened(mask), vote) != 0;
}
BL_DEVICE int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }
template <class T> BL_DEVICE T __shfl_sync(unsigned mask, T value, int from_lane) {
  return bl::host::shuffle(bl::host::widened(mask), value, from_lane);
}
template <class T> BL_DEVICE T __shfl_xor_sync(unsigned mask, T value, int flip) {
  return __shfl_sync(mask, value, bl::host::lane() ^ flip);
}
template <class T> BL_DEVICE T __shfl_down_sync(unsigned mask, T value, unsigned by) {
  const unsigned lane = bl::host::lane();
  return __shfl_sync(mask, value, lane + by < bl::warp_size() ? lane + by : lane);
}

BL_DEVICE void __nanosleep(unsigned duration) { bl::sleep_ns(duration); }
BL_DEVICE long long clock64() { return bl::host::clock(); }
BL_DEVICE void __trap() { bl::trap(); }

BL_DEVICE int __popc(unsigned bits) { return __builtin_popcount(bits); }
BL_DEVICE int __ffs(int bits) { return __builtin_ffs(bits); }
BL_DEVICE int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
template <class A, class B> BL_DEVICE auto min(A a, B b) { return b < a ? b : a; }
template <class A, class B> BL_DEVICE auto max(A a, B b) { return a < b ? b : a; }
