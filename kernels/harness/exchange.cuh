// The exchange family: blocks in a ring pass `payload_bytes` to each of their two neighbours.
//   static constexpr u32 items;  struct State;  Barrier(State*);
//   void send(u32 item, u32 to_before, u32 to_after);  void flip();  Halo<u32> receive(u32 item);
#pragma once

#include "../platform/pin.cuh"
#include "../support/halo.cuh"
#include "blocks.cuh"

namespace bl::harness {

template <class Barrier> class ExchangeTrial : public BlocksTrial {
 public:
  using State = typename Barrier::State;

  BL_DEVICE ExchangeTrial(const Run& run, const Axes&)
      : BlocksTrial(run), barrier_(static_cast<State*>(run.state)) {}

  // The block meets at the end of each round, as a stencil must before it uses the halo.
  template <Mode mode> BL_DEVICE void round(u32 round) {
    constexpr u32 items = Barrier::items;
    const u32 self = block_rank();
    if constexpr (mode == Mode::checked) enter_with_a_late_warp(round);
    if constexpr (mode == Mode::loaded) skew(self, round);
#pragma unroll 1
    for (u32 i = first_item_; i < items; i += block_threads())
      barrier_.send(i, word<mode>(self, round, i), ~word<mode>(self, round, i));
    barrier_.flip();
    if (mode == Mode::checked && straggles(self, round + 1)) spin_for(late_cycles);
#pragma unroll 1
    for (u32 i = first_item_; i < items; i += block_threads()) {
      const u32 before = ~word<mode>(block_before(), round, i);
      const u32 after = word<mode>(block_after(), round, i);
      const auto halo = barrier_.receive(i);
      if (halo.before != before)
        report(stale_data, self, block_before(), round, before, halo.before);
      if (halo.after != after) report(stale_data, self, block_after(), round, after, halo.after);
    }
    sync_block();
  }

 private:
  // Checked payloads include the patterns that a protocol might take for its own signals.
  template <Mode mode> BL_DEVICE static u32 word(u32 block, u32 round, u32 item) {
    if (mode != Mode::checked) return stamp(block, round, item);
    const u32 noise = mix(block, round, item);
    return noise % 8 == 0 ? 0 : noise % 8 == 1 ? round + 1 : noise;
  }

  Barrier barrier_;
  u32 first_item_ = pin(thread_rank());
};

}  // namespace bl::harness
