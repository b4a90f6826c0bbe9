// summary: Two groups share an id: each group's named barrier is number 1.
// family: block
// participants: 1..1024
#include "support/group.cuh"
#include "support/named_barrier.cuh"

struct Barrier {
  struct State {};
  bl::NamedBarrier barrier;

  BL_DEVICE Barrier(State*, bl::Group group) : barrier(bl::UserId(1), 32 * group.warps()) {}

  BL_DEVICE void sync() { barrier.sync(); }
};
