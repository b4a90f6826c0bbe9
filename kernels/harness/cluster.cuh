// The cluster family: the blocks of a cluster meet, and read each other's shared memory.
//   State, in each block's shared memory and uninitialised;  Barrier(State*), by every thread;
//   void sync();  and, if it splits, void arrive();  void wait();
// A block may exit as soon as its last wait ends.
#pragma once

#include "../platform/onchip.cuh"
#include "onchip.cuh"

namespace bl::harness {

// Takes `2 * max(payload_bytes, 4 * threads)` bytes of dynamic shared memory.
template <class Barrier, u32 threads, class L> class ClusterTrial : public OnChipTrial<L> {
  using Base = OnChipTrial<L>;
  using Base::run;

 public:
  BL_DEVICE ClusterTrial(const Run& run, const Trial::Axes&)
      : Base(run), barrier_(&block_shared<typename Barrier::State>()) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    constexpr bool checked = mode == Mode::checked;
    constexpr u32 words = checked && L::words < threads ? threads : L::words;
    const u32 self = chip::cluster_rank(), half = round % 2 * words;
    const bool has_payload = checked ? run.orders_memory : words != 0;
    if constexpr (checked) {
      enter_with_a_late_thread(round);
    } else {
      if (L::skewed) this->skew(self, round);
      if (L::busy_ops != 0 && warp_rank() == 0) this->keep_busy();
    }
    if (has_payload)
      for_each_share<words>(thread_rank(), Constant<threads>{}, [&](u32 word) {
        payload()[half + word] = this->stamp(self, round, word);
      });

    this->meet_around_work(
        barrier_, this->template split_work<mode>(this->straggles(self, round + 1), round));

    // Checked, a block's threads read all its peers between them.
    const u32 peer = checked ? (thread_rank() + round) % run.participants : next_;
    if (checked && is_witnessed() && !this->expect_entered(self, peer, round)) return;
    const u32* theirs = chip::peer_pointer(payload(), peer) + half;
    if (has_payload)
      for_each_share<words>(threads - 1 - thread_rank(), Constant<threads>{}, [&](u32 word) {
        this->template expect<mode>(theirs[word], this->stamp(peer, round, word), self, peer,
                                    round);
      });
  }

  BL_DEVICE void finish() {
    if (run.orders_memory) barrier_.sync();  // peers may still be reading this block
    Base::finish();
  }

 private:
  BL_DEVICE static u32* payload() { return reinterpret_cast<u32*>(dynamic_shared()); }

  // There is a progress word for each block of the first cluster. The others check their payload.
  BL_DEVICE bool is_witnessed() const { return block_rank() < run.participants; }

  BL_DEVICE void enter_with_a_late_thread(u32 round) const {
    if (thread_rank() != mix(run.seed, round, 1) % threads) return;
    if (this->straggles(chip::cluster_rank(), round)) spin_for(Base::late_cycles);
    if (is_witnessed()) this->enter_round(block_rank(), round);
  }

  const u32 next_ = (chip::cluster_rank() + 1) % chip::cluster_blocks();
  Barrier barrier_;
};

}  // namespace bl::harness
