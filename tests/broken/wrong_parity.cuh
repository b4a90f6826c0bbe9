// summary: Wrong first parity: a fresh mbarrier answers a wait for parity 1 at once.
// family: block
// min_arch: sm_80
// participants: 1..1024
#include "support/group.cuh"
#include "support/mbarrier.cuh"

struct Barrier {
  using State = bl::Mbarrier;
  State& barrier;
  bl::u32 parity = 1;

  BL_DEVICE Barrier(State* state, bl::Group group) : barrier(*state) {
    if (group.rank == 0) barrier.init(group.threads);
    bl::sync_block();
  }

  BL_DEVICE void sync() {
    barrier.arrive();
    barrier.wait(parity);
    parity ^= 1;
  }
};
