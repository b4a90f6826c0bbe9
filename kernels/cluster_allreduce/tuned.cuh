// summary: A cluster-wide sum, minimum or maximum: tagged words, polled in shared memory.
// type: bl::cluster_allreduce::Tuned
// orders: its own payload
// backends: cuda host
// min_arch: sm_90
// participants: 2..16
// tunables: dtype=float32|float64|int32|int64|uint32|uint64, op=sum|minimum|maximum
#pragma once

#include "../support/cluster_slots.cuh"
#include "../support/reduction.cuh"

namespace bl::cluster_allreduce {

// Tag and data share a word, so no fence is needed. A round ends only once every posting to this
// block has landed, so the block may then exit.
template <class Partial> class ByTags : public ClusterSlots<Partial> {
 public:
  BL_DEVICE explicit ByTags(typename ClusterSlots<Partial>::State* state)
      : ClusterSlots<Partial>(state) {
    chip::cluster_arrive();  // peers post only to slots that are cleared
    chip::cluster_wait();
  }

  BL_DEVICE Partial combine(Partial mine) {
    const u32 tag = tag_of(this->round_);
    this->tell_every_block(
        mine, [&](u64* slot, u64 bits) { store<Scope::cluster>(slot, bits | tag); });
    sync_block();  // free, since the postings are still on their way
    for (Poll poll;;) {
      const auto pair = this->read();
      poll.count();
      const u32 mismatch =
          mismatch_of(pair.even, tag & even_mask_) | mismatch_of(pair.odd, tag & odd_mask_);
      if (warp_all(mismatch == 0)) return this->end_round(pair);
      poll.failed(tag, tag ^ mismatch);
    }
  }

 private:
  // A slot past the last poster keeps the tag 0.
  u32 even_mask_ = pin(2 * lane_rank() < this->posters() ? 3 : 0);
  u32 odd_mask_ = pin(2 * lane_rank() + 1 < this->posters() ? 3 : 0);
};

//   __shared__ Tuned<float>::State state;
//   Tuned<float> total(&state);         once, by every thread of the cluster
//   float all = total.reduce(mine);     any number of times
template <class T = float32, Operation op = sum> using Tuned = Reduction<T, op, ByTags>;

}  // namespace bl::cluster_allreduce
