// summary: A cluster-wide sum, minimum or maximum: st.async carries the data and the signal together.
// type: bl::cluster_allreduce::Tuned
// orders: its own payload
// backends: cuda host
// min_arch: sm_90
// participants: 2..16
// tunables: dtype=float32|float64|int32|int64|uint32|uint64, op=sum|minimum|maximum
#pragma once

#include "../support/cluster_slots.cuh"
#include "../support/mbarrier.cuh"
#include "../support/reduction.cuh"

namespace bl::cluster_allreduce {

// A round ends only once every posting to this block has landed, so the block may then exit.
template <class Partial> class ByAsyncStores : public ClusterSlots<Partial> {
  using Base = ClusterSlots<Partial>;

 public:
  struct State : Base::State { Mbarrier of_half[2]; };

  BL_DEVICE explicit ByAsyncStores(State* state)
      : Base(state), barriers_(pin_shared(state->of_half)) {
    if (thread_rank() == 0) barriers_[0].init(Constant<1>{}), barriers_[1].init(Constant<1>{});
    chip::cluster_arrive();  // peers post only to slots that are cleared, and barriers that exist
    chip::cluster_wait();
  }
  BL_DEVICE ~ByAsyncStores() {
    sync_block();
    if (thread_rank() == 0) barriers_[0].inval(), barriers_[1].inval();
  }

  BL_DEVICE Partial combine(Partial mine) {
    Mbarrier& barrier = barriers_[this->round_ % 2];
    // The raw instructions, because the checked ones would test their operands in every round.
    u64* word = reinterpret_cast<u64*>(&barrier);
    this->tell_every_block(
        mine, [&](u64* slot, u64 bits, u32 peer) { chip::store_async(slot, bits, word, peer); });
    // Bytes that come early wait as a negative count; this one arrival keeps the phase open for them.
    if (expects_) chip::mbarrier_arrive_expect_tx<Scope::block, Order::relaxed>(word, bytes_);
    barrier.wait<Scope::cluster, Order::relaxed>(this->round_ / 2);
    chip::fence_acquire_cluster_shared();  // the slots are read after their bytes were counted
    return this->end_round();
  }

 private:
  Mbarrier* barriers_;
  u32 bytes_ = pin(chip::cluster_blocks() * u32(sizeof(typename Base::Posting)));
  bool expects_ = pin(thread_rank() == block_threads() - 1);
};

//   __shared__ Tuned<float>::State state;
//   Tuned<float> total(&state);         once, by every thread of the cluster
//   float all = total.reduce(mine);     any number of times
template <class T = float32, Operation op = sum> using Tuned = Reduction<T, op, ByAsyncStores>;

}  // namespace bl::cluster_allreduce
