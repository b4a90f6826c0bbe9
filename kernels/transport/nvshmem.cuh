// NVSHMEM's PEs, on one node or many. stores.cuh says what each operation means.
// Compile with -rdc=true and link NVSHMEM's device library. Allocate with nvshmem_malloc.
#pragma once

#ifdef __CUDACC_RTC__
// NVSHMEM's headers use these, and NVRTC has no <type_traits>.
#include <cuda/std/type_traits>
namespace std {
using cuda::std::is_floating_point, cuda::std::is_integral, cuda::std::is_same;
using cuda::std::is_signed, cuda::std::is_unsigned;
}  // namespace std
#endif

#include <nvshmem.h>
#include <nvshmemx.h>

#include "poll_all.cuh"

namespace bl::transport {

struct Nvshmem {
  // A put may cross a network: only quiet completes it, and two puts may pass each other.
  static constexpr bool puts_are_stores = false;

  BL_DEVICE u32 pe() const { return nvshmem_my_pe(); }
  BL_DEVICE u32 pes() const { return nvshmem_n_pes(); }

  // A single word travels by value, so there is no source to wait for.
  template <class T> BL_DEVICE void put(T* word, Same<T> value, u32 pe) {
    put_nbi(word, value, pe);
  }
  BL_DEVICE void put_nbi(u32* word, u32 value, u32 pe) { nvshmem_uint_p(word, value, pe); }
  BL_DEVICE void put_nbi(u64* word, u64 value, u32 pe) { nvshmem_ulonglong_p(word, value, pe); }

  BL_DEVICE void atomic_add(u32* word, u32 value, u32 pe) {
    nvshmem_uint_atomic_add(word, value, pe);
  }
  BL_DEVICE void atomic_add(u64* word, u64 value, u32 pe) {
    nvshmem_ulonglong_atomic_add(word, value, pe);
  }

  template <class Condition, class T>
  BL_DEVICE void wait_until(T* word, Condition done, Same<T> awaited, u32 backoff_ns = 0) {
    bl::wait_until<Scope::system>(word, done, awaited, backoff_ns);
    take_in(word);
  }

  template <class Caller>
  BL_DEVICE void wait_until_all(Caller callers, u32* words, u32 count, u32 awaited) {
    poll_all(callers, words, count, awaited);
    if (Caller::rank() < count) take_in(words);
  }

  BL_DEVICE void quiet() { nvshmem_quiet(); }

 private:
  // NVSHMEM's own wait has no time-out. It follows ours, already satisfied, because it also makes
  // the network card's earlier writes visible to this GPU.
  BL_DEVICE static void take_in(void* word) {
    nvshmem_uint_wait_until(static_cast<u32*>(word), NVSHMEM_CMP_GE, 0);
  }
};

}  // namespace bl::transport
