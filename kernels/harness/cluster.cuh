// The cluster family: the blocks of a cluster meet, and read each other's shared memory.
//   State, in each block's shared memory and uninitialised;  Barrier(State*), by every thread;
//   void sync();  and, if it splits, void arrive();  void wait();
// A block may exit as soon as its last wait ends.
#pragma once

#include "../platform/onchip.cuh"
#include "onchip.cuh"

namespace bl::harness {

// Takes `2 * max(payload_bytes, 4 * threads)` bytes of dynamic shared memory.
template <class Barrier, u32 threads, class Load> class ClusterTrial : public OnChipTrial<Load> {
  using Base = OnChipTrial<Load>;
  using Base::run;

 public:
  BL_DEVICE ClusterTrial(const Run& run, const Trial::Axes&)
      : Base(run), barrier_(&block_shared<typename Barrier::State>()) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if constexpr (mode == Mode::bare) barrier_.sync();
    if constexpr (mode == Mode::loaded) timed_round(round);
    if constexpr (mode == Mode::checked) checked_round(round);
  }

  BL_DEVICE void finish() {
    end_reads_of_peers();
    if (run.orders_memory) barrier_.sync();  // peers may still be reading this block
    Base::finish();
  }

 private:
  BL_DEVICE void timed_round(u32 round) {
    constexpr u32 bytes = workload::payload_bytes;
    const u32 half = round % 2 * bytes, stamp = timed_stamp(0, round);
    this->skew(chip::cluster_rank(), round);
    if (Load::busy_ops != 0 && warp_rank() == 0) this->keep_busy();
    write_payload(dynamic_shared() + half, bytes, thread_rank(), threads, stamp + this->mismatch_);
    this->template meet<Mode::loaded>(barrier_, chip::cluster_rank(), round);
    this->mismatch_ |= read_payload(next_payload_ + half, bytes, thread_rank(), threads, stamp);
  }

  // A block's threads read all its peers between them.
  BL_DEVICE void checked_round(u32 round) {
    const u32 self = chip::cluster_rank(), peer = (thread_rank() + round) % run.participants;
    const u32 words = run.orders_memory ? most(run.payload_bytes / 4, threads) : 0;
    u32* own = reinterpret_cast<u32*>(dynamic_shared()) + round % 2 * words;
    enter_with_a_late_thread(round);
    for (u32 word = thread_rank(); word < words; word += threads)
      own[word] = this->stamp(self, round, word);

    this->template meet<Mode::checked>(barrier_, self, round);

    if (!is_witnessed() || this->expect_entered(self, peer, round)) {
      const u32* theirs = chip::peer_pointer(own, peer);
      for (u32 word = threads - 1 - thread_rank(); word < words; word += threads)
        this->expect(theirs[word], peer, round, word, self);
    }
    if (round % 2 == 1) end_reads_of_peers();  // the next two rounds overwrite both halves
  }

  // By PTX's words, a barrier that releases only a block's own shared memory does not order that
  // block's reads of a peer. A check asks no more of it than that; a timed round does.
  BL_DEVICE void end_reads_of_peers() const {
    if (!run.orders_only_shared) return;
    chip::cluster_arrive<Order::release>();
    chip::cluster_wait();
  }

  // There is a progress word for each block of the first cluster. The others check their payload.
  BL_DEVICE bool is_witnessed() const { return block_rank() < run.participants; }

  BL_DEVICE void enter_with_a_late_thread(u32 round) const {
    if (thread_rank() != mix(run.seed, round, 1) % threads) return;
    if (this->straggles(chip::cluster_rank(), round)) spin_for(Base::late_cycles);
    if (is_witnessed()) this->enter_round(block_rank(), round);
  }

  const unsigned char* next_payload_ =
      chip::peer_pointer(dynamic_shared(), (chip::cluster_rank() + 1) % chip::cluster_blocks());
  Barrier barrier_;
};

}  // namespace bl::harness
