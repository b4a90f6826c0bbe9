// summary: Every thread arrives on an mbarrier and waits with try_wait (test_wait on sm_80).
// type: bl::block::TryWait
// orders: all memory
// backends: cuda
// min_arch: sm_80
// participants: 1..1024
#pragma once

#include "../support/group.cuh"
#include "../support/mbarrier.cuh"

namespace bl::block {

// The next phase cannot end without this thread, so one barrier and one parity bit are enough.
template <class Barrier, class Waiter> class Phased {
 public:
  using State = Barrier;

  BL_DEVICE Phased(State* state, Group group) : barrier_(*state) {
    if (group.rank == 0) barrier_.init(group.threads);
    sync_block();  // nobody arrives on a barrier that is not there yet
  }

  Phased(const Phased&) = delete;  // a copy would keep a phase of its own

  BL_DEVICE void arrive() { barrier_.arrive(); }

  BL_DEVICE void wait() {
    Waiter::wait(barrier_, parity_);
    parity_ ^= 1;
  }

  BL_DEVICE void sync() { arrive(), wait(); }

 private:
  Barrier& barrier_;
  u32 parity_ = 0;
};

struct ByTryWait {
  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) { barrier.wait(parity); }
};

using TryWait = Phased<Mbarrier, ByTryWait>;

}  // namespace bl::block
