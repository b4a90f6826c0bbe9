// What the on-chip families share. Their rounds last tens of cycles, so whatever a round holds
// besides the barrier is decided at compile time, and a timed payload is checked without a branch.
#pragma once

#include "../support/checked.cuh"
#include "trial.cuh"

namespace bl::harness {

template <u32 payload_bytes, bool has_skew, bool has_work, u32 busy_operations, bool has_neighbours>
struct Load {
  static constexpr u32 words = payload_bytes / 4, busy_ops = busy_operations;
  static constexpr bool skewed = has_skew, works = has_work, crowded = has_neighbours;
};

// Shares `count` items among the callers, with no loop where each has at most one.
template <u32 count, u32 callers, class Action>
BL_DEVICE void for_each_share(u32 caller, Constant<callers>, Action action) {
#pragma unroll 8
  for (u32 lap = 0; lap != count / callers; ++lap) action(lap * callers + caller);
  if (count % callers != 0 && caller < count % callers) action(count - count % callers + caller);
}

template <class L> class OnChipTrial : public Trial {
 public:
  struct State { u32 launches_done; };
  static constexpr bool on_chip = true;

  BL_DEVICE void finish() {
    if (mismatch_ != 0) report(wrong_result, 0, 0, run.first_round + run.rounds - 1, 0, mismatch_);
    if (L::busy_ops != 0 && sums_[0] + sums_[1] + sums_[2] + sums_[3] < 0) trap();  // keeps them
    if (L::crowded && block_rank() == 0 && thread_rank() == 0)
      store<Scope::device>(launches_done(), run.first_round + 1);
  }

 protected:
  BL_DEVICE explicit OnChipTrial(const Run& run) : Trial(run) {
    if (is_neighbour()) read_shared_memory_until_done();
  }

  // In a crowded launch two blocks fill each SM, and all but block 0 only make traffic.
  BL_DEVICE static bool is_neighbour() { return L::crowded && block_rank() != 0; }

  BL_DEVICE static u32 stamp(u32 writer, u32 round, u32 word) {
    return (round + 1) * 0x10001u + writer * 0x101u + word;
  }

  template <Mode mode>
  BL_DEVICE void expect(u32 seen, u32 expected, u32 reader, u32 writer, u32 round) {
    if constexpr (mode != Mode::checked) mismatch_ |= seen ^ expected;
    else if (seen != expected) report(stale_data, reader, writer, round, expected, seen);
  }

  // A fixed number of multiply-adds that can issue every cycle, so that spinning waiters slow them.
  BL_DEVICE void keep_busy() {
#pragma unroll 1
    for (u32 done = 0; done != L::busy_ops; done += 64) {
#pragma unroll
      for (u32 i = 0; i < 64; ++i) sums_[i % 4] = sums_[i % 4] * 0.5f + 1;
    }
  }

  // The work between arrive and wait. Every other checked round splits, with the late one stalling.
  template <Mode mode> BL_DEVICE u32 split_work(bool stalls, u32 round) const {
    if constexpr (mode != Mode::checked) return L::works ? run.work_cycles : 0;
    return round / 2 % 2 == 0 ? 0 : stalls ? late_cycles : 1;
  }

 private:
  BL_DEVICE u32* launches_done() const { return &static_cast<State*>(run.state)->launches_done; }

  BL_DEVICE void read_shared_memory_until_done() {
    const u32* word = reinterpret_cast<u32*>(dynamic_shared()) + thread_rank();
    while (load<Scope::device>(launches_done()) != run.first_round + 1) {
#pragma unroll 16
      for (u32 i = 0; i < 1024; ++i) load<Scope::block>(word);
    }
  }

  u32 mismatch_ = 0;
  float sums_[4] = {float(run.seed), float(run.rounds), float(run.first_round),
                    float(thread_rank())};
};

}  // namespace bl::harness
