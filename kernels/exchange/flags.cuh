// summary: Halo words to and from both neighbours: write, release a flag, acquire both of theirs.
// type: bl::exchange::Flags
// orders: its own payload
// backends: cuda hip
// min_arch: sm_75
// participants: 1..2048
// tunables: payload_bytes=4
#pragma once

#include "../support/halo.cuh"
#include "../support/rounds.cuh"

namespace bl::exchange {

template <u32 payload_bytes = 4, class T = u32, u32 block_limit = 2048> class Flags {
 public:
  static constexpr u32 items = payload_bytes / sizeof(T), max_blocks = block_limit;
  struct State {
    Halo<T[items]> inboxes[2][max_blocks];
    Padded<u32> flags[max_blocks];  // the last round that each block has sent
    RoundsState<max_blocks> rounds;
  };

  BL_DEVICE explicit Flags(State* state) : state_(state), rounds_(&state->rounds, {}, {}) {
    sync_block();  // an earlier object in this launch has stored its last round
  }

  BL_DEVICE ~Flags() {
    if (rounds_.has_started()) rounds_.save();
  }

  BL_DEVICE void send(u32 item, T to_before, T to_after) const {
    auto& inboxes = state_->inboxes[rounds_.next() % 2];
    inboxes[block_before()].after[item] = to_before;
    inboxes[block_after()].before[item] = to_after;
  }

  BL_DEVICE void flip() {
    u32* own_flag = &state_->flags[block_rank()].value;
    if (!rounds_.has_started()) rounds_.start([&] { store<Scope::device>(own_flag, 0); });
    const u32 round = rounds_.advance();
    sync_block();  // thread 0 speaks for the block only once all of it has written
    if (thread_rank() == 0) store<Scope::device, Order::release>(own_flag, round);
    if (is_first_warp_) await_neighbours(round);
    sync_block();
  }

  using Peek = Halo<T>;
  BL_DEVICE Peek peek(u32 item) const { return receive(item); }
  BL_DEVICE Halo<T> receive(u32, Peek seen) const { return seen; }

  BL_DEVICE Halo<T> receive(u32 item) const {
    const auto& inbox = state_->inboxes[rounds_.current() % 2][block_rank()];
    return {inbox.before[item], inbox.after[item]};
  }

 private:
  // Even and odd lanes poll one neighbour each. The acquire makes later reads skip cached lines.
  BL_DEVICE void await_neighbours(u32 round) const {
    const u32* before = &state_->flags[block_before()].value;
    const u32* after = &state_->flags[block_after()].value;
    warp_wait_until<Scope::device, Order::acquire>(lane_rank() % 2 == 0 ? before : after, Reached{},
                                                   round);
    if (block_threads() == 1) wait_until<Scope::device, Order::acquire>(after, Reached{}, round);
  }

  State* state_;
  Rounds<max_blocks, WholeBlock, WholeGrid> rounds_;
  bool is_first_warp_ = in_first_warp(WholeBlock{});
};

}  // namespace bl::exchange
