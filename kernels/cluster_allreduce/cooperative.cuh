// summary: The same reduction around one cluster.sync: write into every block, meet, read at home.
// type: bl::cluster_allreduce::Cooperative
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 2..16
// tunables: dtype=float32|float64|int32|int64|uint32|uint64, op=sum|minimum|maximum, speakers=each_block|each_warp
#pragma once

#include <cooperative_groups.h>

#include "../support/cluster_slots.cuh"
#include "../support/reduction.cuh"

namespace bl::cluster_allreduce {

template <class Partial, Speakers speakers> class AroundClusterSync : public ClusterSlots<Partial, speakers> {
 public:
  BL_DEVICE explicit AroundClusterSync(typename ClusterSlots<Partial, speakers>::State*) { cluster_.sync(); }

  BL_DEVICE Partial combine(Partial mine) {
    this->speak(mine, [&](u64* slot, u64 bits) { *chip::peer_pointer(slot, this->peer_) = bits; });
    cluster_.sync();
    const Partial all = this->total();
    ++this->round_;
    return all;
  }

 private:
  cooperative_groups::cluster_group cluster_ = cooperative_groups::this_cluster();
};

template <Speakers speakers> struct Synced { template <class P> using Everyone = AroundClusterSync<P, speakers>; };

template <class T = float32, Operation op = sum, Speakers speakers = each_block>
using Cooperative = Reduction<T, op, Synced<speakers>::template Everyone>;

}  // namespace bl::cluster_allreduce
