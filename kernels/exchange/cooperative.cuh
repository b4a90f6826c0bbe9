// summary: Halo words to and from both neighbours: write, grid.sync, read.
// type: bl::exchange::Cooperative
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..2048
// tunables: payload_bytes=4
// launch: cooperative
#pragma once

#include <cooperative_groups.h>

#include "../support/halo.cuh"

namespace bl::exchange {

template <u32 payload_bytes = 4, class T = u32, u32 most_blocks = 2048> class Cooperative {
 public:
  static constexpr u32 items = payload_bytes / sizeof(T), max_blocks = most_blocks;
  // Two halves, so that one grid.sync a round is enough.
  struct State { Halo<T[items]> inboxes[2][max_blocks]; };

  BL_DEVICE explicit Cooperative(State* state) : state_(state) {}

  BL_DEVICE void send(u32 item, T to_before, T to_after) const {
    state_->inboxes[half_ ^ 1][block_before()].after[item] = to_before;
    state_->inboxes[half_ ^ 1][block_after()].before[item] = to_after;
  }

  BL_DEVICE void flip() { grid_.sync(), flip_after_sync(); }
  // For a caller who has had a grid.sync of its own since the sends.
  BL_DEVICE void flip_after_sync() { half_ ^= 1; }

  using Peek = Halo<T>;
  BL_DEVICE Peek peek(u32 item) const { return receive(item); }
  BL_DEVICE Halo<T> receive(u32, Peek seen) const { return seen; }

  BL_DEVICE Halo<T> receive(u32 item) const {
    const auto& inbox = state_->inboxes[half_][block_rank()];
    return {inbox.before[item], inbox.after[item]};
  }

 private:
  cooperative_groups::grid_group grid_ = cooperative_groups::this_grid();
  State* state_;
  u32 half_ = 0;
};

}  // namespace bl::exchange
