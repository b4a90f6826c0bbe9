// Waiting for many words from one thread.
#pragma once

#include "../platform/platform.cuh"

namespace bl::transport {

// Polls words first, first + step, and so on below count. A batch is in flight at once, because
// each load takes a round trip to the L2.
BL_DEVICE void poll_all(const u32* words, u32 first, u32 step, u32 count, u32 awaited) {
  constexpr u32 batch = 16;
  if (count <= step) return void(wait_until<Scope::system>(&words[first], Reached{}, awaited));
  for (Poll poll; first < count;) {
    u32 seen[batch], behind = awaited;
#pragma unroll
    for (u32 i = 0; i < batch; ++i)
      seen[i] = first + i * step < count ? load<Scope::system>(&words[first + i * step]) : awaited;
#pragma unroll
    for (u32 i = 0; i < batch; ++i) behind = Reached{}(seen[i], awaited) ? behind : seen[i];
    if (behind == awaited) first += batch * step;
    else poll.again(awaited, behind);
  }
}

}  // namespace bl::transport
