// The block family: the threads of one block meet, in one or more groups that each have a barrier.
//   State, in shared memory and uninitialised;  Barrier(State*, Group), by the whole block;
//   void sync();  and, if it splits, void arrive();  void wait();
#pragma once

#include "../support/group.cuh"
#include "onchip.cuh"

namespace bl::harness {

// Takes `2 * threads * max(payload_bytes, 4)` bytes of dynamic shared memory.
template <class Barrier, u32 threads, u32 groups, class L>
class BlockTrial : public OnChipTrial<L> {
  using Base = OnChipTrial<L>;
  using Base::run;
  static constexpr u32 members = threads / groups;
  struct States { typename Barrier::State of_group[groups]; };

 public:
  BL_DEVICE BlockTrial(const Run& run, const Trial::Axes&)
      : Base(run), barrier_(&block_shared<States>().of_group[group_.index], group_) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    constexpr bool checked = mode == Mode::checked;
    constexpr u32 words = checked && L::words == 0 ? 1 : L::words;
    if (this->is_neighbour()) return;
    const u32 self = thread_rank();
    if constexpr (checked) {
      if (this->straggles(self, round)) spin_for(Base::late_cycles);
      this->enter_round(self, round);
    } else {
      if (L::skewed) this->skew(threads - 1 - warp_rank(), round);  // warp 0 is the straggler
      if (L::busy_ops != 0 && group_.rank < 32) this->keep_busy();
    }
    for (u32 word = 0; word != words; ++word)
      slot(self, round, word, words) = this->stamp(self, round, word);

    this->meet_around_work(
        barrier_, this->template split_work<mode>(this->straggles(self, round + 1), round));

    // Checked, every other thread looks at the straggler, or at whoever would have been it.
    const u32 spread = self % 2 ? mix(run.seed, round) % threads : mix(self, round);
    const u32 peer = self - group_.rank + (checked ? spread % members : members - 1 - group_.rank);
    if (checked && (!this->expect_entered(self, peer, round) || !run.orders_memory)) return;
    for (u32 word = 0; word != words; ++word)
      this->template expect<mode>(slot(peer, round, word, words), this->stamp(peer, round, word),
                                  self, peer, round);
  }

 private:
  // Rounds alternate between two halves, so a fast writer cannot reach what a slow reader needs.
  BL_DEVICE static u32& slot(u32 thread, u32 round, u32 word, u32 words) {
    return reinterpret_cast<u32*>(dynamic_shared())[(round % 2 * words + word) * threads + thread];
  }

  // The shuffle tells the compiler that a warp has one index.
  const Group group_{groups == 1 ? 0 : shuffle(thread_rank() / members, 0) % groups, members,
                     groups == 1 ? thread_rank() : thread_rank() % members};
  Barrier barrier_;
};

}  // namespace bl::harness
