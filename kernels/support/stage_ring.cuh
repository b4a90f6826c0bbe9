// What every producer/consumer ring shares: stages of shared memory, each with a `full` barrier
// that its producers complete and an `empty` barrier that its consumer warps do.
// The producers are one warpgroup. Each thread keeps its own place in the ring.
#pragma once

#include "mbarrier_array.cuh"

namespace bl {

struct alignas(16) Vector { u32 words[4]; };

constexpr u32 producer_threads = 128;
BL_DEVICE u32 producer_rank() { return thread_rank() % producer_threads; }

template <u32 stages, u32 bytes> class StageRing {
 public:
  static_assert(stages >= 1, "a ring needs at least one stage");
  static_assert(bytes % 16 == 0 && bytes >= 16 && bytes < 1 << 20,
                "a stage's byte count must be a multiple of 16, from 16 to 1048560");
  static constexpr u32 vectors = bytes / sizeof(Vector);

  struct State {
    alignas(128) Vector tiles[stages][vectors];
    MbarrierArray<stages> full, empty;
  };

  StageRing(const StageRing&) = delete;  // a copy would keep a phase of its own

  // By every consumer thread: waits for the oldest tile, which stays in place until `pop`.
  BL_DEVICE const Vector* front() {
    full().wait(parity);
    return tile();
  }

  BL_DEVICE void pop() {
    sync_warp();  // lane 0 speaks for the warp only once all of it has read
    if (lane_rank() == 0) empty().arrive();
    advance();
  }

  // By the producers, before they exit. Within one block there is nothing to wait for.
  BL_DEVICE void drain() {}

 protected:
  BL_DEVICE StageRing(State* ring, ArrivalCount producer_arrivals, ArrivalCount consumer_warps)
      : state(*chip::uniform_shared_pointer(ring)) {
    if (thread_rank() == 0) {
      state.full.init(producer_arrivals);
      state.empty.init(consumer_warps);
    }
    sync_block();  // nobody arrives on a barrier that is not there yet
  }

  // Waits until the consumers have left this stage's last tile. On the first lap that is parity 1,
  // which a fresh barrier passes.
  BL_DEVICE Vector* claim() {
    empty().wait(parity ^ 1);
    return tile();
  }

  // The producers copy a tile between them, with several loads in flight each.
  BL_DEVICE static void copy_through_registers(Vector* __restrict__ to,
                                               const Vector* __restrict__ from) {
    for_my_vectors([&](u32 i) { to[i] = from[i]; });
  }

  template <class Action> BL_DEVICE static void for_my_vectors(Action action) {
#pragma unroll 8
    for (u32 first = 0; first < vectors; first += producer_threads)
      if (first + producer_rank() < vectors) action(first + producer_rank());
  }

  BL_DEVICE void advance() {
    if (++stage == stages) {
      stage = 0;
      parity ^= 1;
    }
  }

  BL_DEVICE Vector* tile() { return state.tiles[stage]; }
  BL_DEVICE auto& full() { return state.full[stage]; }
  BL_DEVICE auto& empty() { return state.empty[stage]; }

  State& state;
  // The whole warp waits with the lane that issues a bulk copy: a lone waiter makes ptxas treat the
  // kernel as divergent.
  const bool in_issuing_warp = uniform(producer_rank()) == 0;
  u32 stage = 0;
  u32 parity = 0;
};

}  // namespace bl
