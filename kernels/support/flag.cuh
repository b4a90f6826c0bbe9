// Flags: words that one block counts up and others watch.
#pragma once

#include "participants.cuh"
#include "tally.cuh"

namespace bl {

template <int padding_bytes> struct BlockFlags {
  Padded<u32, padding_bytes> flags[8192];
  Padded<u32> last_grid_blocks, restart_tally;

  BL_DEVICE u32* of(u32 block) { return &flags[block].value; }

  // By every thread, in an object's first round. Returns the count that all flags start from.
  BL_DEVICE u32 resume() {
    if (thread_rank() == 0) restart_if_resized();
    sync_block();
    return load<Scope::device>(of(block_rank()));
  }

 private:
  // Blocks that sat out the last launch have fallen behind, so all start again from zero.
  BL_DEVICE void restart_if_resized() {
    const u32 last = load<Scope::device>(&last_grid_blocks.value);
    if (last == grid_blocks()) return;
    if (last != 0) {
      store<Scope::device>(of(block_rank()), 0);
      // After this, every flag is zero and every block has seen the old size.
      tally::arrive_and_wait<Scope::device>(&restart_tally.value, block_rank(), grid_blocks());
    }
    // Every block writes it, so that each reads it back if it resumes again in this launch.
    store<Scope::device>(&last_grid_blocks.value, grid_blocks());
  }
};

// Each fence passes on all that the calling thread has seen, its own block's writes included.
BL_DEVICE void raise_flag(u32* flag, u32 round) {
  store<Scope::device, Order::release>(flag, round);
}

BL_DEVICE void await_flag(const u32* flag, u32 round, u32 backoff_ns) {
  wait_until<Scope::device, Order::acquire>(flag, Reached{}, round, backoff_ns);
}

}  // namespace bl
