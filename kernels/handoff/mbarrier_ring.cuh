// summary: A ring of mbarriers, which uses none of the 16 named barriers.
// type: bl::handoff::MbarrierRing
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 2..8
#pragma once

#include "../support/mbarrier_array.cuh"
#include "../support/turn_ids.cuh"

namespace bl::handoff {

// Takes only the number of groups from `Ids`.
template <class Ids> class MbarrierRing {
 public:
  using State = MbarrierArray<Ids::groups>;

  // A fresh barrier passes a wait for parity 1, which gives group 0 the first turn.
  BL_DEVICE MbarrierRing(State* state, u32 group)
      : own_((*state)[group % Ids::groups]),
        next_((*state)[(group + 1) % Ids::groups]),
        parity_(group == 0) {
    if (thread_rank() == 0) state->init(Constant<warpgroup_threads>{});
    sync_block();  // nobody arrives on a barrier that is not there yet
  }

  MbarrierRing(const MbarrierRing&) = delete;  // a copy would keep a phase of its own

  BL_DEVICE void enter() {
    own_.wait(parity_);
    parity_ ^= 1;
  }

  BL_DEVICE void leave() { next_.arrive(); }

  // Every turn ends a phase, so none is left half done, and parities carry on into the next tile.
  BL_DEVICE void set_up() {}
  BL_DEVICE void drain() {}

 private:
  typename State::Barrier &own_, &next_;
  u32 parity_;
};

}  // namespace bl::handoff
