// summary: Arrivals spread over several counters, and every block polls them all.
// type: bl::grid::Sharded
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// tunables: shards=4, backoff_ns=0, padding_bytes=256
#pragma once

#include "../support/participants.cuh"
#include "../support/tally.cuh"

namespace bl::grid {

template <int shards = 4, int backoff_ns = 0, int padding_bytes = 256> class Sharded {
  static_assert(shards >= 1, "shards must be at least 1");

 public:
  struct State { Padded<u32, padding_bytes> tallies[shards]; };

  BL_DEVICE explicit Sharded(State* state) : state_(state) {}
  Sharded(const Sharded&) = delete;  // a copy would count rounds of its own

  BL_DEVICE void arrive() {
    if (threads_ == 0) {
      threads_ = count_remaining_threads();
      // This block's shard cannot end the round without it, so its tally still names the round.
      goal_ = tally::round_start(load<Scope::device>(shard(block_rank() % shards)));
    }
    sync_block();  // thread 0 speaks for the block only once all of it has written
    goal_ += tally::round;
    if (thread_rank() != 0) return;
    const u32 self = block_rank(), members = (grid_blocks() - self % shards + shards - 1) / shards;
    fence<Scope::device, Order::release>();  // the block's writes land before its arrival does
    add<Scope::device>(shard(self % shards), tally::share(self / shards, members));
    // Shards with no members keep in step, for a later and larger launch.
    for (u32 empty = grid_blocks(); self == 0 && empty < shards; ++empty)
      add<Scope::device>(shard(empty), tally::round);
  }

  BL_DEVICE void wait() {
    for (u32 i = thread_rank(); i < least(grid_blocks(), shards); i += threads_) {
      wait_until<Scope::device>(shard(i), Reached{}, goal_, backoff_ns);
      fence<Scope::device, Order::acquire>();  // later reads skip lines cached before the round
    }
    sync_block();
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  BL_DEVICE u32* shard(u32 index) const { return &state_->tallies[index].value; }

  State* state_;
  u32 goal_ = 0;
  u32 threads_ = 0;  // those that poll; 0 until the first round
};

}  // namespace bl::grid
