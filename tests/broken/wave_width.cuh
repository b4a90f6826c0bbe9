// summary: Wave width assumed: 64 threads are taken to be one wave.
// backends: cuda hip
#include "support/tally.cuh"

struct Barrier {
  struct State { bl::u32 tally; };
  State* state;

  BL_DEVICE explicit Barrier(State* state) : state(state) {}

  BL_DEVICE static void meet() { bl::block_threads() <= 64 ? bl::sync_warp() : bl::sync_block(); }

  BL_DEVICE void sync() {
    using namespace bl;
    meet();
    if (thread_rank() == 0) {
      const u32 share = tally::share(block_rank(), grid_blocks());
      const u32 before = fetch_add<Scope::device, Order::release>(&state->tally, share);
      wait_until<Scope::device>(&state->tally, Reached{},
                                tally::round_start(before) + tally::round);
      fence<Scope::device, Order::acquire>();
    }
    meet();
  }
};
