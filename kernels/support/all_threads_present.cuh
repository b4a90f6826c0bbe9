// A thread that has returned leaves a gap in a collective. This finds the gap, and traps.
#pragma once

#include "../platform/counting.cuh"
#include "participants.cuh"
#include "rules.cuh"
#include "values.cuh"

namespace bl {

// Returns the number of threads in warps that no thread has left.
template <class Threads> BL_DEVICE u32 sync_and_count(const Threads& threads) {
  struct Present { u32 threads; };
  u32* present = &block_shared<Present>().threads;
  store<Scope::block>(present, 0);
  threads.sync();
  const bool is_whole = warp_ballot(true, warp_size()) == ~0ull >> (64 - warp_size());
  if (is_whole && lane_rank() == 0) add<Scope::block>(present, warp_size());
  threads.sync();
  const u32 count = load<Scope::block>(present);
  threads.sync();
  return count;
}

#ifdef BL_HAS_COUNTING_BARRIER
BL_DEVICE u32 sync_and_count(const WholeBlock&) { return sync_block_and_count(); }
#endif

template <class Threads> BL_DEVICE bool are_all_present(const Threads& threads, u32 counted) {
  return counted == divide_up(threads.size(), warp_size()) * warp_size();
}

template <class Threads> BL_DEVICE void require_all_present(const Threads& threads, u32 counted) {
  if (!are_all_present(threads, counted)) fail<Rule::all_threads_come>();
}

// For the rivals, whose fences a message would slow down.
BL_DEVICE void sync_block_or_trap() {
  if (!are_all_present(WholeBlock{}, sync_and_count(WholeBlock{}))) trap();
}

// A barrier among `threads`. It is slower than theirs, so call it while the sends are on their way.
template <class Threads> BL_DEVICE void sync_and_require_all(const Threads& threads) {
  require_all_present(threads, sync_and_count(threads));
}

}  // namespace bl
