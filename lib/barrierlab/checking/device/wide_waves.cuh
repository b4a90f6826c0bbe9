// HIP's built-ins as PTX, for the executor's warps of 64 lanes. No assembler would take them.
#pragma once

#undef __CUDA_ARCH__
#undef __CUDACC__
#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1
#define __GFX9__ 1
#define __AMDGCN_WAVEFRONT_SIZE 64
#define warpSize 64

#undef __ATOMIC_RELAXED
#undef __ATOMIC_ACQUIRE
#undef __ATOMIC_RELEASE
#undef __ATOMIC_ACQ_REL
#undef __ATOMIC_SEQ_CST
enum { __ATOMIC_RELAXED, __ATOMIC_ACQUIRE, __ATOMIC_RELEASE, __ATOMIC_ACQ_REL, __ATOMIC_SEQ_CST };
enum {
  __HIP_MEMORY_SCOPE_WAVEFRONT = 2,
  __HIP_MEMORY_SCOPE_WORKGROUP,
  __HIP_MEMORY_SCOPE_AGENT,
  __HIP_MEMORY_SCOPE_SYSTEM
};

#define BL_INLINE __device__ __forceinline__

namespace bl::wide {

using Mask = unsigned long long;
template <class T> struct Plain { using type = T; };
template <class T> struct Plain<volatile T> : Plain<T> {};
template <class T> struct Plain<const T> : Plain<T> {};
template <class T> using Value = typename Plain<T>::type;

// Orders and scopes are constants once these are inlined, so one branch is left.
#define BL_AT_SCOPE(emit, order)                                \
  if (scope == __HIP_MEMORY_SCOPE_SYSTEM) emit(order ".sys");   \
  else if (scope == __HIP_MEMORY_SCOPE_AGENT) emit(order ".gpu"); \
  else emit(order ".cta")

BL_INLINE void fence(int order, int scope) {
#define BL_EMIT(qualifiers) asm volatile("fence" qualifiers ";" ::: "memory")
  if (order == __ATOMIC_ACQUIRE) { BL_AT_SCOPE(BL_EMIT, ".acquire"); }
  if (order == __ATOMIC_RELEASE) { BL_AT_SCOPE(BL_EMIT, ".release"); }
  if (order == __ATOMIC_ACQ_REL) { BL_AT_SCOPE(BL_EMIT, ".acq_rel"); }
  if (order == __ATOMIC_SEQ_CST) { BL_AT_SCOPE(BL_EMIT, ".sc"); }
#undef BL_EMIT
}

// Emits one access of T's width. `operands` has the result as %0, the address as %1, a value as %2.
#define BL_EMIT_ACCESS(opcode, type, operands)                                                 \
  {                                                                                            \
    if constexpr (sizeof(T) == 4) {                                                            \
      asm volatile(opcode type "32 " operands : "+r"(reinterpret_cast<unsigned&>(old))         \
                   : "l"(word), "r"(reinterpret_cast<unsigned&>(value)) : "memory");           \
    } else {                                                                                   \
      asm volatile(opcode type "64 " operands : "+l"(reinterpret_cast<Mask&>(old))             \
                   : "l"(word), "l"(reinterpret_cast<Mask&>(value)) : "memory");               \
    }                                                                                          \
  }

// A sequentially consistent access follows a fence of that kind, as in libcu++.
#define BL_ACCESS(name, acquire, release, both)                                                \
  template <class T> BL_INLINE Value<T> name(T* word, Value<T> value, int order, int scope) {  \
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "the checker has 32- and 64-bit atomics"); \
    Value<T> old = 0;                                                                          \
    if (order == __ATOMIC_SEQ_CST) fence(order, scope);                                        \
    if (order == __ATOMIC_RELAXED) { BL_AT_SCOPE(BL_EMIT, ".relaxed"); }                       \
    else if (order == __ATOMIC_ACQUIRE) { BL_AT_SCOPE(BL_EMIT, acquire); }                     \
    else if (order == __ATOMIC_RELEASE) { BL_AT_SCOPE(BL_EMIT, release); }                     \
    else { BL_AT_SCOPE(BL_EMIT, both); }                                                       \
    return old;                                                                                \
  }

#define BL_EMIT(qualifiers) do BL_EMIT_ACCESS("ld" qualifiers, ".b", "%0, [%1];") while (false)
BL_ACCESS(load, ".acquire", ".relaxed", ".acquire")
#undef BL_EMIT
#define BL_EMIT(qualifiers) do BL_EMIT_ACCESS("st" qualifiers, ".b", "[%1], %2;") while (false)
BL_ACCESS(store, ".relaxed", ".release", ".release")
#undef BL_EMIT
#define BL_ATOMIC(qualifiers, type) \
  do BL_EMIT_ACCESS("atom" qualifiers, type, "%0, [%1], %2;") while (false)
#define BL_READ_MODIFY_WRITE(name) BL_ACCESS(name, ".acquire", ".release", ".acq_rel")

// By T's kind: unsigned, signed or floating point.
#define BL_TYPED(qualifiers, operation)                                  \
  do {                                                                   \
    if constexpr (T(1) / 2 != 0) BL_ATOMIC(qualifiers, operation ".f");  \
    else if constexpr (T(-1) < 0) BL_ATOMIC(qualifiers, operation ".s"); \
    else BL_ATOMIC(qualifiers, operation ".u");                          \
  } while (false)
#define BL_EMIT(qualifiers) BL_ATOMIC(qualifiers, ".exch.b")
BL_READ_MODIFY_WRITE(exchange)
#undef BL_EMIT
#define BL_EMIT(qualifiers) BL_ATOMIC(qualifiers, ".inc.u")
BL_READ_MODIFY_WRITE(increment)
#undef BL_EMIT
#define BL_EMIT(qualifiers) BL_ATOMIC(qualifiers, ".or.b")
BL_READ_MODIFY_WRITE(fetch_or)
#undef BL_EMIT
#define BL_EMIT(qualifiers) BL_ATOMIC(qualifiers, ".and.b")
BL_READ_MODIFY_WRITE(fetch_and)
#undef BL_EMIT
#define BL_EMIT(qualifiers) BL_TYPED(qualifiers, ".add")
BL_READ_MODIFY_WRITE(fetch_add)
#undef BL_EMIT
#define BL_EMIT(qualifiers) BL_TYPED(qualifiers, ".min")
BL_READ_MODIFY_WRITE(fetch_min)
#undef BL_EMIT
#define BL_EMIT(qualifiers) BL_TYPED(qualifiers, ".max")
BL_READ_MODIFY_WRITE(fetch_max)
#undef BL_EMIT
#undef BL_TYPED
#undef BL_READ_MODIFY_WRITE
#undef BL_ATOMIC
#undef BL_ACCESS
#undef BL_EMIT_ACCESS
#undef BL_AT_SCOPE

BL_INLINE int scope_named(const char* name) {
  if (name[0] == 0) return __HIP_MEMORY_SCOPE_SYSTEM;
  return name[0] == 'a' ? __HIP_MEMORY_SCOPE_AGENT : __HIP_MEMORY_SCOPE_WORKGROUP;
}

BL_INLINE unsigned lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}
BL_INLINE Mask leading(unsigned lanes) { return ~Mask(0) >> (warpSize - lanes); }

// CUDA's full mask stands for the whole wave.
BL_INLINE Mask widened(Mask mask) { return mask == 0xffffffffu ? ~Mask(0) : mask; }

BL_INLINE void sync(Mask mask) { asm volatile("bar.warp.sync %0;" ::"l"(mask) : "memory"); }
BL_INLINE void sync_named(Mask mask = ~Mask(0)) { sync(widened(mask)); }

BL_INLINE Mask ballot(Mask mask, bool vote) {
  Mask votes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b64 %0, p, %2; }"
               : "=l"(votes) : "r"(unsigned(vote)), "l"(mask));
  return votes;
}

template <class T>
BL_INLINE T from_lane(Mask mask, T value, unsigned from, unsigned width = warpSize) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
  from = lane() / width * width + from % width;
  for (unsigned& word : words)
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 63, %2;" : "+r"(word) : "r"(from), "l"(mask));
  memcpy(&value, words, sizeof value);
  return value;
}

template <class T> BL_INLINE T shuffle_by(T value, int distance, unsigned width = warpSize) {
  const unsigned from = lane() % width + distance;
  return from_lane(~Mask(0), value, from < width ? from : lane(), width);
}

}  // namespace bl::wide

#define __hip_atomic_load(word, order, scope) bl::wide::load(word, 0, order, scope)
#define __hip_atomic_store (void)bl::wide::store
#define __hip_atomic_exchange bl::wide::exchange
#define __hip_atomic_fetch_add bl::wide::fetch_add
#define __hip_atomic_fetch_or bl::wide::fetch_or
#define __hip_atomic_fetch_and bl::wide::fetch_and
#define __hip_atomic_fetch_min bl::wide::fetch_min
#define __hip_atomic_fetch_max bl::wide::fetch_max
#define __builtin_amdgcn_fence(order, scope) bl::wide::fence(order, bl::wide::scope_named(scope))
#define __builtin_amdgcn_atomic_inc32(word, limit, order, scope) \
  bl::wide::increment(word, limit, order, bl::wide::scope_named(scope))
#define __builtin_amdgcn_wave_barrier bl::wide::sync_named
#define __builtin_amdgcn_s_sleep(duration) __nanosleep(32 * (duration))
#define __builtin_popcount __popc
#define __builtin_popcountll __popcll
#define __builtin_clz __clz
#define __builtin_clzll __clzll
#define __builtin_ctz(bits) (__ffs(bits) - 1)
#define __builtin_ctzll(bits) (__ffsll(bits) - 1)
#define __builtin_trap __trap
#define __builtin_memcpy memcpy
#define __syncwarp bl::wide::sync_named
#define __ballot_sync(mask, vote) bl::wide::ballot(bl::wide::widened(mask), vote)
#define __any_sync(mask, vote) (__ballot_sync(mask, vote) != 0)
#define __all_sync(mask, vote) (__ballot_sync(mask, !(vote)) == 0)
#define __shfl_sync(mask, ...) bl::wide::from_lane(bl::wide::widened(mask), __VA_ARGS__)
#define __ballot(vote) __ballot_sync(~0ull, vote)
#define __any(vote) __any_sync(~0ull, vote)
#define __all(vote) __all_sync(~0ull, vote)
#define __shfl(...) __shfl_sync(~0ull, __VA_ARGS__)
#define __shfl_xor(value, flip, ...) __shfl(value, bl::wide::lane() ^ (flip), ##__VA_ARGS__)
#define __shfl_down bl::wide::shuffle_by
#define __shfl_up(value, distance, ...) __shfl_down(value, -int(distance), ##__VA_ARGS__)
#define __shfl_xor_sync(mask, ...) __shfl_xor(__VA_ARGS__)
#define __shfl_down_sync(mask, ...) __shfl_down(__VA_ARGS__)
#define __shfl_up_sync(mask, ...) __shfl_up(__VA_ARGS__)
#define __lane_id bl::wide::lane

// It ticks at 100 MHz.
BL_INLINE unsigned long long wall_clock64() {
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds / 10;
}

// ROCm's own grid barrier is in its device library, so this stands in for it.
__device__ unsigned bl_grid_sync_arrivals;
extern "C" __device__ void __ockl_grid_sync() {
  __syncthreads();
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) {
    const unsigned blocks = gridDim.x * gridDim.y * gridDim.z, phase = 1u << 31;
    const unsigned step = blockIdx.x + blockIdx.y + blockIdx.z == 0 ? phase + 1 - blocks : 1;
    unsigned* const word = &bl_grid_sync_arrivals;
    const int scope = __HIP_MEMORY_SCOPE_AGENT;
    const unsigned old = __hip_atomic_fetch_add(word, step, __ATOMIC_ACQ_REL, scope);
    while (((__hip_atomic_load(word, __ATOMIC_ACQUIRE, scope) ^ old) & phase) == 0) {}
  }
  __syncthreads();
}

// A wave leaves out the lanes that have branched away. The executor must be told which they are, so
// the platform's wave operations are replaced by ones that use their count of lanes.
#define sync_warp lockstep_sync_warp
#define warp_all lockstep_warp_all
#define warp_ballot lockstep_warp_ballot
#define shuffle lockstep_shuffle
#define BL_DEVICE BL_INLINE
#include BL_HIP_THREADS
#undef BL_DEVICE
#undef sync_warp
#undef warp_all
#undef warp_ballot
#undef shuffle

namespace bl {

BL_INLINE void sync_warp(u32 lanes = warpSize) { wide::sync(wide::leading(lanes)); }
BL_INLINE u64 warp_ballot(bool vote, u32 lanes = warpSize) {
  return wide::ballot(wide::leading(lanes), vote);
}
BL_INLINE bool warp_all(bool vote, u32 lanes = warpSize) { return warp_ballot(!vote, lanes) == 0; }
template <class T> BL_INLINE T shuffle(T value, u32 from, u32 lanes = warpSize) {
  return wide::from_lane(wide::leading(lanes), value, from);
}

}  // namespace bl
