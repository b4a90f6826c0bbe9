// summary: Missing release: no fence comes before the arrival.
#include "support/tally.cuh"

struct Barrier {
  struct State { bl::u32 tally; };
  State* state;

  BL_DEVICE explicit Barrier(State* state) : state(state) {}

  BL_DEVICE void sync() {
    using namespace bl;
    sync_block();
    if (thread_rank() == 0) {
      const u32 before =
          fetch_add<Scope::device>(&state->tally, tally::share(block_rank(), grid_blocks()));
      wait_until<Scope::device>(&state->tally, Reached{},
                                tally::round_start(before) + tally::round);
      fence<Scope::device, Order::acquire>();
    }
    sync_block();
  }
};
