// summary: A cluster-wide sum, minimum or maximum: tagged words, polled in shared memory.
// type: bl::cluster_allreduce::Tuned
// orders: its own payload
// backends: cuda
// min_arch: sm_90
// participants: 2..16
// tunables: dtype=float32|float64|int32|int64|uint32|uint64|float32x2|float32x8,
//   op=sum|minimum|maximum|argmin|argmax|exact_sum
#pragma once

#include "../support/cluster_slots.cuh"
#include "../support/reduction.cuh"

namespace bl::cluster_allreduce {

// Tag and data share a word, so no fence is needed. A round ends only once every word sent to this
// block has landed, so the block may then exit.
template <class Partial, class Combine, u32 count, class, class>
class ByTags : public ClusterSlots<Partial, Combine, count> {
  using Base = ClusterSlots<Partial, Combine, count>;

 public:
  BL_DEVICE ByTags(typename Base::State* state, WholeBlock, WholeCluster) : Base(state) {
    chip::cluster_arrive();  // peers send only to slots that are cleared
    chip::cluster_wait();
  }

  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    this->send_to_every_block(mine, [](u64* slot, u64 word) { store<Scope::cluster>(slot, word); });
    sync_and_require_all(WholeBlock{});  // free, since the words are still on their way
    const u32 round = this->round_;
    for (Poll poll;;) {
      const auto pairs = this->read();
      count_poll(poll);
      u32 mismatch = 0;
      for (u32 i = 0; i < count; ++i) {
        mismatch |= pairs.even[i].mismatch(round & even_mask_);
        mismatch |= pairs.odd[i].mismatch(round & odd_mask_);
      }
      if (warp_all(mismatch == 0)) return this->end_round(pairs);
      poll.failed(round, round ^ mismatch);
    }
  }

 private:
  // A slot past the last sender stays at round 0.
  u32 even_mask_ = pin(2 * lane_rank() < this->senders() ? ~0u : 0);
  u32 odd_mask_ = pin(2 * lane_rank() + 1 < this->senders() ? ~0u : 0);
};

//   __shared__ Tuned<float>::State state;
//   Tuned<float> total(&state);         once, by every thread of the cluster
//   float all = total.reduce(mine);     any number of times
template <class T = float32, Operation op = sum>
using Tuned = Reduction<T, op, ByTags, WholeBlock, WholeCluster>;

// The same for a type and an operator of your own.
template <class T, class Combine>
using TunedWith = ReductionWith<T, Combine, ByTags, WholeBlock, WholeCluster>;

}  // namespace bl::cluster_allreduce
