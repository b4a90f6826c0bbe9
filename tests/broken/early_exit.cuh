// summary: Early exit: a block acknowledges each round to a peer that may have left the kernel.
// family: cluster
// min_arch: sm_90
// participants: 2..16
#include "support/mbarrier.cuh"

struct Barrier {
  using State = bl::Mbarrier;
  State& acknowledgements;

  BL_DEVICE explicit Barrier(State* state) : acknowledgements(*state) {
    if (bl::thread_rank() == 0) acknowledgements.init(bl::constant<1000000>);
    bl::publish_mbarriers();
  }

  BL_DEVICE void sync() {
    using namespace bl;
    chip::cluster_arrive();
    chip::cluster_wait();
    if (thread_rank() == 0)
      acknowledgements.peer((chip::cluster_rank() + 1) % chip::cluster_blocks()).arrive();
  }
};
