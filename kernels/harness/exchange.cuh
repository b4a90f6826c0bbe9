// The exchange family: blocks in a ring pass `payload_bytes` to each of their two neighbours.
//   static constexpr u32 items;  struct State;  Barrier(State*);
//   void send(u32 item, u32 to_before, u32 to_after);  void flip();  Halo<u32> receive(u32 item);
// If it has `peek(item)` and `receive(item, peeked)`, a thread's loads are in flight together.
#pragma once

#include "../support/halo.cuh"
#include "awkward_bits.cuh"
#include "blocks.cuh"

namespace bl::harness {

template <class Barrier, class = void> constexpr bool peeks = false;
template <class Barrier>
constexpr bool peeks<Barrier, decltype(static_cast<Barrier*>(nullptr)->peek(0), void())> = true;

template <class Barrier> class ExchangeTrial : public BlocksTrial {
  static constexpr u32 items = Barrier::items;

 public:
  using State = typename Barrier::State;

  BL_DEVICE ExchangeTrial(const Run& run, const Axes&)
      : BlocksTrial(run), barrier_(static_cast<State*>(run.state)) {}

  // The block synchronises at the end of each round, as a stencil must before it uses the halo.
  template <Mode mode> BL_DEVICE void round(u32 round) {
    if constexpr (mode == Mode::checked) {
      check(round);
    } else {
      if constexpr (mode == Mode::loaded) skew(block_rank(), round);
      const u32 sent = timed_stamp(block_rank(), round) + mismatch_;
      for_each_share(items, thread_, workload::threads,
                     [&](u32 i) { barrier_.send(i, sent, sent); });
      barrier_.flip();
      receive_all(timed_stamp(before_, round), timed_stamp(after_, round));
    }
    sync_block();
  }

 private:
  BL_DEVICE void receive_all(u32 from_before, u32 from_after) {
    const auto take = [&](Halo<u32> halo) {
      mismatch_ |= (halo.before ^ from_before) | (halo.after ^ from_after);
    };
    constexpr u32 threads = workload::threads, loads = items / threads;
    if constexpr (peeks<Barrier> && loads > 1 && loads <= 16) {
      // Waits for the item that was sent last, so that one look is likely to find all the others.
      take(barrier_.receive((loads - 1) * threads + thread_));
      decltype(barrier_.peek(0)) peeked[loads - 1];
#pragma unroll
      for (u32 step = 0; step < loads - 1; ++step)
        peeked[step] = barrier_.peek(step * threads + thread_);
#pragma unroll
      for (u32 step = 0; step < loads - 1; ++step)
        take(barrier_.receive(step * threads + thread_, peeked[step]));
      if (loads * threads + thread_ < items) take(barrier_.receive(loads * threads + thread_));
    } else {
      for_each_share(items, thread_, threads, [&](u32 i) { take(barrier_.receive(i)); });
    }
  }

  BL_DEVICE void check(u32 round) {
    const u32 self = block_rank();
    enter_with_a_late_warp(round);
    for (u32 i = thread_; i < items; i += block_threads())
      barrier_.send(i, word(self, round, i), ~word(self, round, i));
    barrier_.flip();
    if (straggles(self, round + 1)) spin_for(late_cycles);
    for (u32 i = thread_; i < items; i += block_threads()) {
      const u32 before = ~word(before_, round, i), after = word(after_, round, i);
      const auto halo = barrier_.receive(i);
      if (halo.before != before) report(stale_data, self, before_, round, before, halo.before);
      if (halo.after != after) report(stale_data, self, after_, round, after, halo.after);
    }
  }

  BL_DEVICE static u32 word(u32 block, u32 round, u32 item) {
    return u32(awkward_bits(block, round, item));
  }

  Barrier barrier_;
  u32 thread_ = thread_rank(), before_ = block_before(), after_ = block_after();
};

}  // namespace bl::harness
