// The data that timed rounds pass. Sizes must be constants where these are inlined: the loops then
// unroll, and all of a thread's loads are in flight at once.
#pragma once

#include "../platform/platform.cuh"

namespace bl::harness {

// Shares `count` items among `threads`, of which the caller is number `thread`.
template <class Action>
BL_DEVICE void for_each_share(u32 count, u32 thread, u32 threads, Action action) {
  const u32 whole_laps = count / threads, left_over = count % threads;
#pragma unroll 8
  for (u32 lap = 0; lap != whole_laps; ++lap) action(lap * threads + thread);
  if (thread < left_over) action(whole_laps * threads + thread);
}

// Accesses are 16 bytes wide once every thread has that much to move.
BL_DEVICE bool fills_vectors(u32 bytes, u32 threads) {
  return bytes % sizeof(uint4) == 0 && bytes >= threads * sizeof(uint4);
}

// Fills this thread's share of the slot with words that average `stamp`. A vector's words differ,
// because ptxas would copy one repeated register afresh for every store.
BL_DEVICE void write_payload(void* slot, u32 bytes, u32 thread, u32 threads, u32 stamp) {
  if (fills_vectors(bytes, threads)) {
    for_each_share(bytes / sizeof(uint4), thread, threads, [&](u32 i) {
      static_cast<uint4*>(slot)[i] = uint4{stamp, stamp + 1, stamp + 2, stamp - 3};
    });
  } else {
    for_each_share(bytes / sizeof(u32), thread, threads,
                   [&](u32 i) { static_cast<u32*>(slot)[i] = stamp; });
  }
}

// How far the words of this thread's share are from `stamp`, in sum. A sum takes half as many
// instructions as comparisons would, and stale words cannot cancel, since all of them are behind.
BL_DEVICE u32 read_vectors(const void* slot, u32 vectors, u32 thread, u32 threads, u32 stamp) {
  u32 sum = 0, words = 0;
  for_each_share(vectors, thread, threads, [&](u32 i) {
    const uint4 seen = static_cast<const uint4*>(slot)[i];
    sum += seen.x + seen.y + seen.z + seen.w;
    words += 4;
  });
  return sum - words * stamp;
}

// The same for a slot that `write_payload` filled.
BL_DEVICE u32 read_payload(const void* slot, u32 bytes, u32 thread, u32 threads, u32 stamp) {
  if (fills_vectors(bytes, threads))
    return read_vectors(slot, bytes / sizeof(uint4), thread, threads, stamp);
  u32 sum = 0, words = 0;
  for_each_share(bytes / sizeof(u32), thread, threads, [&](u32 i) {
    sum += static_cast<const u32*>(slot)[i];
    ++words;
  });
  return sum - words * stamp;
}

// Differs from round to round and from writer to writer. Zeroed memory holds that of round -1.
BL_DEVICE u32 timed_stamp(u32 writer, u32 round) { return (round + 1) * (2 * writer + 1); }

}  // namespace bl::harness
