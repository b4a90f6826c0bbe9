// The vocabulary that every back end shares. NVRTC has no standard headers, so none is used.
#pragma once

namespace bl {

using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

// Which threads an operation is ordered and atomic against. Both sides must include each other.
enum class Scope { block, cluster, device, system };

enum class Order { relaxed, acquire, release, acq_rel };

// Keeps a parameter out of template deduction, so that `store(&word, 0)` takes the word's type.
template <class T> struct Identity { using type = T; };
template <class T> using Same = typename Identity<T>::type;

// A value alone in `bytes` of memory, so that its neighbours' traffic does not queue with its own.
template <class T, int bytes = 128> struct alignas(bytes) Padded { T value; };

}  // namespace bl
