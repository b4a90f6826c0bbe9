// summary: Halo words to and from both neighbours: write, grid.sync, read.
// type: bl::exchange::Cooperative
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..2048
// tunables: payload_bytes=4
// launch: cooperative
#pragma once

#include "../platform/vendor_grid_sync.cuh"
#include "../support/halo.cuh"

namespace bl::exchange {

template <u32 payload_bytes = 4, class T = u32, u32 block_limit = 2048> class Cooperative {
 public:
  static constexpr u32 items = payload_bytes / sizeof(T), max_blocks = block_limit;
  // Two buffers, so that one grid.sync a round is enough.
  struct State { Halo<T[items]> inboxes[2][max_blocks]; };

  BL_DEVICE explicit Cooperative(State* state) : state_(state) {}

  BL_DEVICE void send(u32 item, T to_before, T to_after) const {
    state_->inboxes[buffer_ ^ 1][block_before()].after[item] = to_before;
    state_->inboxes[buffer_ ^ 1][block_after()].before[item] = to_after;
  }

  BL_DEVICE void flip() {
    vendor_grid_sync();
    flip_after_sync();
  }

  // For a caller who has had a grid.sync of its own since the sends.
  BL_DEVICE void flip_after_sync() { buffer_ ^= 1; }

  using Peek = Halo<T>;
  BL_DEVICE Peek peek(u32 item) const { return receive(item); }
  BL_DEVICE Halo<T> receive(u32, Peek seen) const { return seen; }

  BL_DEVICE Halo<T> receive(u32 item) const {
    const auto& inbox = state_->inboxes[buffer_][block_rank()];
    return {inbox.before[item], inbox.after[item]};
  }

 private:
  State* state_;
  u32 buffer_ = 0;
};

}  // namespace bl::exchange
