// summary: The same reduction around one cluster.sync: write into every block, meet, read at home.
// type: bl::cluster_allreduce::Cooperative
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 2..16
// tunables: dtype=float32|float64|int32|int64|uint32|uint64|float32x2|float32x8,
//   op=sum|minimum|maximum|argmin|argmax|exact_sum
#pragma once

#include <cooperative_groups.h>

#include "../support/cluster_slots.cuh"
#include "../support/reduction.cuh"

namespace bl::cluster_allreduce {

// Writing to peers before the barrier is quicker than reading from them after it.
template <class Partial, class Combine, u32 count, class, class>
class AroundClusterSync : public ClusterSlots<Partial, Combine, count> {
  using Base = ClusterSlots<Partial, Combine, count>;

 public:
  BL_DEVICE AroundClusterSync(typename Base::State* state, WholeBlock, WholeCluster) : Base(state) {
    cluster_.sync();
  }

  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    this->send_to_every_block(mine, [](u64* slot, u64 word) { *slot = word; });
    // Up to 8 warps share one fence if they reach it together; otherwise they pay for two in turn.
    // One barrier brings them together, and another gives their stores time to leave.
    if (this->round_ == 1) sync_block_or_trap();
    if (few_warps_) {
      sync_block();
      sync_block();
    }
    cluster_.sync();
    return this->end_round(this->read());
  }

 private:
  cooperative_groups::cluster_group cluster_ = cooperative_groups::this_cluster();
  bool few_warps_ = uniform(block_warps() <= 8);
};

template <class T = float32, Operation op = sum>
using Cooperative = Reduction<T, op, AroundClusterSync, WholeBlock, WholeCluster>;

}  // namespace bl::cluster_allreduce
