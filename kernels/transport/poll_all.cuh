// Waiting for many words at once.
#pragma once

#include "callers.cuh"

namespace bl::transport {

// Between them, the callers wait until `count` words have all reached `awaited`. Of each wave for
// which team::wave_has_work holds, every caller must take part.
template <Order order = Order::relaxed, class Caller>
BL_DEVICE void poll_all(Caller, const u32* words, u32 count, u32 awaited) {
  const u32 last = count - 1, step = Caller::size();
  const bool in_whole_waves = step % warp_size() == 0;  // then each wave's lanes stay together
  if (count <= step) {
    const u32* word = &words[least(Caller::rank(), last)];
    if (in_whole_waves) warp_wait_until<Scope::system, order>(word, Reached{}, awaited);
    else wait_until<Scope::system, order>(word, Reached{}, awaited);
    return;
  }
  // Each load takes a round trip to the L2, so a batch is in flight at once. Reading the last word
  // again costs less than a branch, which would make the loads wait for each other.
  constexpr u32 batch = 8;
  Poll poll;
  for (u32 done = 0; done < count;) {
    const u32 first = done + Caller::rank();
    i32 lag = 0;
#pragma unroll
    for (u32 i = 0; i < batch; ++i)
      lag = least(lag, i32(load<Scope::system>(&words[least(first + i * step, last)]) - awaited));
    if (in_whole_waves ? warp_all(lag == 0, warp_size()) : lag == 0) done += batch * step;
    else poll.again(awaited, awaited + lag);
  }
  // Acquiring loads would wait for each other too.
  if constexpr (order == Order::acquire) fence<Scope::system, Order::acquire>();
}

}  // namespace bl::transport
