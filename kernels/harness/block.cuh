// The block family: the threads of one block meet, in one or more groups that each have a barrier.
//   State, in shared memory and uninitialised;  Barrier(State*, Group), by the whole block;
//   void sync();  and, if it splits, void arrive();  void wait();
#pragma once

#include "../support/group.cuh"
#include "onchip.cuh"

namespace bl::harness {

// Takes `2 * threads * max(payload_bytes, 4)` bytes of dynamic shared memory.
template <class Barrier, u32 threads, u32 groups, class Load>
class BlockTrial : public OnChipTrial<Load> {
  using Base = OnChipTrial<Load>;
  using Base::run;
  static constexpr u32 members = threads / groups;
  struct States { typename Barrier::State of_group[groups]; };

 public:
  BL_DEVICE BlockTrial(const Run& run, const Trial::Axes&)
      : Base(run), barrier_(&block_shared<States>().of_group[group_.index], group_) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if (this->only_makes_traffic()) return;
    if constexpr (mode == Mode::bare) barrier_.sync();
    if constexpr (mode == Mode::loaded) timed_round(round);
    if constexpr (mode == Mode::checked) checked_round(round);
  }

 private:
  // Each thread reads what the thread at the other end of its group wrote.
  BL_DEVICE void timed_round(u32 round) {
    constexpr u32 bytes = threads * workload::payload_bytes;
    const u32 self = thread_rank(), peer = first_member() + members - 1 - group_.rank;
    const u32 stamp = timed_stamp(0, round);
    this->skew(threads - 1 - warp_rank(), round);  // warp 0 is the straggler
    if (Load::busy_ops != 0 && group_.rank < warp_size()) this->keep_busy();
    write_payload(half(round, bytes), bytes, self, threads, stamp + this->mismatch_);
    this->template meet<Mode::loaded>(barrier_, self, round);
    this->mismatch_ |= read_payload(half(round, bytes), bytes, peer, threads, stamp);
  }

  // Every other thread looks at the straggler, or at whoever would have been it.
  BL_DEVICE void checked_round(u32 round) {
    const u32 self = thread_rank(), words = most(run.payload_bytes / 4, 1);
    u32* slots = half(round, 4 * words * threads);
    if (this->straggles(self, round)) spin_for(Base::late_cycles);
    this->enter_round(self, round);
    for (u32 word = 0; word != words; ++word)
      slots[word * threads + self] = this->stamp(self, round, word);

    this->template meet<Mode::checked>(barrier_, self, round);

    const u32 spread = self % 2 ? mix(run.seed, round) % threads : mix(self, round);
    const u32 peer = first_member() + spread % members;
    if (!this->expect_entered(self, peer, round) || !run.orders_memory) return;
    for (u32 word = 0; word != words; ++word)
      this->expect(slots[word * threads + peer], peer, round, word, self);
  }

  // Rounds alternate between two halves, so a fast writer cannot reach what a slow reader needs.
  BL_DEVICE static u32* half(u32 round, u32 bytes) {
    return reinterpret_cast<u32*>(dynamic_shared() + round % 2 * bytes);
  }

  BL_DEVICE u32 first_member() const { return thread_rank() - group_.rank; }

  BL_DEVICE static Group own_group() {
    if (groups == 1) return {0, members, thread_rank()};
    return {uniform(thread_rank() / members) % groups, members, thread_rank() % members};
  }

  const Group group_ = own_group();
  Barrier barrier_;
};

}  // namespace bl::harness
