// summary: A cluster-wide sum, minimum or maximum: st.async carries the data and the signal together.
// type: bl::cluster_allreduce::Tuned
// orders: its own payload
// backends: cuda host
// min_arch: sm_90
// participants: 2..16
// tunables: dtype=float32|float64|int32|int64|uint32|uint64, op=sum|minimum|maximum, speakers=each_block|each_warp
#pragma once

#include "../support/cluster_slots.cuh"
#include "../support/mbarrier.cuh"
#include "../support/reduction.cuh"

namespace bl::cluster_allreduce {

// A round ends only once every posting to this block has landed, so the block may then exit.
template <class Partial, Speakers speakers> class ByAsyncStores : public ClusterSlots<Partial, speakers> {
  using Base = ClusterSlots<Partial, speakers>;
  struct Barriers { Mbarrier of_half[2]; };

 public:
  BL_DEVICE explicit ByAsyncStores(typename Base::State*) {
    if (thread_rank() == 0) barriers_[0].init(Constant<1>{}), barriers_[1].init(Constant<1>{});
    chip::cluster_arrive();  // peers post only to slots that are cleared, and barriers that exist
    chip::cluster_wait();
  }
  ByAsyncStores(const ByAsyncStores&) = delete;
  BL_DEVICE ~ByAsyncStores() {
    sync_block();
    if (thread_rank() == 0) barriers_[0].inval(), barriers_[1].inval();
  }

  BL_DEVICE Partial combine(Partial mine) {
    Mbarrier& barrier = barriers_[this->round_ % 2];
    u64* word = reinterpret_cast<u64*>(&barrier);
    this->speak(mine, [&](u64* slot, u64 bits) {
#ifdef BL_FENCED
      chip::fence_release_own_shared();
#endif
      chip::store_async(slot, bits, word, this->peer_);
    });
    // Bytes that come early wait as a negative count; this one arrival keeps the phase open for them.
    if (expects_) chip::mbarrier_arrive_expect_tx<Scope::block, Order::relaxed>(word, this->postings_ * sizeof(typename Base::Posting));
    barrier.wait<Scope::cluster, Order::relaxed>(this->round_ / 2);
    chip::fence_acquire_cluster_shared();  // the slots are read after the bytes were counted
    const Partial all = this->total();
    ++this->round_;
    return all;
  }

 private:
  Mbarrier* barriers_ = pin_shared(block_shared<Barriers>().of_half);
  bool expects_ = pin(thread_rank() == block_threads() - 1);
};

template <Speakers speakers> struct Async { template <class P> using Everyone = ByAsyncStores<P, speakers>; };

template <class T = float32, Operation op = sum, Speakers speakers = each_block>
using Tuned = Reduction<T, op, Async<speakers>::template Everyone>;

}  // namespace bl::cluster_allreduce
