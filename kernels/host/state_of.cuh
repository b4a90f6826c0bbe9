// A kernel parameter that names the barrier whose state it is, so that a launch can be checked.
#pragma once

namespace bl {

template <class Barrier> struct StateOf {
  typename Barrier::State* state;
};

// What a launch must respect. A barrier that declares no limit has none.
template <class Barrier, class = void> constexpr unsigned long long max_blocks_of = ~0ull;
template <class Barrier>
constexpr unsigned long long max_blocks_of<Barrier, decltype(void(Barrier::max_blocks))> =
    Barrier::max_blocks;

template <class Barrier, class = void> constexpr bool needs_whole_warps = false;
template <class Barrier>
constexpr bool needs_whole_warps<Barrier, decltype(void(Barrier::needs_whole_warps))> =
    Barrier::needs_whole_warps;

}  // namespace bl
