// summary: The recommended grid barrier: one fence, then counters mirrored on both sides of the L2.
// type: bl::grid::Tuned
// orders: all memory
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "../support/counter_board.cuh"
#include "../support/tally.cuh"

namespace bl::grid {

template <bool orders_memory, u32 crowd = blocks_a_counter<orders_memory>> class Meeting {
  using Board = CounterBoard<u32, crowd, orders_memory>;

 public:
  using State = typename Board::State;
  static constexpr u32 max_blocks = tally::max_members;

  // This block's shard cannot end the round without it, so its tally still names the round.
  BL_DEVICE explicit Meeting(State* state)
      : board_(state),
        signals_(uniform_warp_rank() == 0 && grid_blocks() > 1),
        share_(pin(tally::share(board_.place_in_shard(), board_.members(board_.own_shard())))) {
    if (signals_) goal_ = tally::round_start(load<Scope::device>(board_.target()));
  }
  Meeting(const Meeting&) = delete;  // a copy would count rounds of its own

  // The counter that was polled may be ahead of the one that the next object will start from.
  BL_DEVICE ~Meeting() {
    if (signals_) warp_wait_until<Scope::device>(board_.target(), Reached{}, goal_);
  }

  BL_DEVICE void arrive() {
    sync_block();  // one warp speaks for the block, once all of it has written
    if (signals_) signal();
  }

  BL_DEVICE void wait() {
    if (signals_) watch();
    sync_block();
  }

  BL_DEVICE void sync() {
    sync_block();
    if (signals_) signal(), board_.pause(), watch();
    sync_block();
  }

 private:
  BL_DEVICE void signal() {
    if (orders_memory) fence<Scope::device, Order::release>();  // writes land before the arrival
    board_.count_in(share_);
    board_.learn();
    goal_ += tally::round;
  }

  BL_DEVICE void watch() {
    board_.await(Reached{}, goal_);
    if (orders_memory) fence<Scope::device, Order::acquire>();  // later reads skip old cached lines
  }

  Board board_;
  bool signals_;
  u32 share_, goal_ = 0;
};

using Tuned = Meeting<true>;

}  // namespace bl::grid
