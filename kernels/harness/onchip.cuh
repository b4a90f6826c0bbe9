// What the on-chip families share: work that competes with the barrier for the SM.
#pragma once

#include "../support/checked.cuh"
#include "trial.cuh"

namespace bl::harness {

template <u32 multiply_adds, bool other_block_reads> struct SmLoad {
  static constexpr u32 busy_ops = multiply_adds;
  static constexpr bool shared_traffic = other_block_reads;
};

template <class Load> class OnChipTrial : public Trial {
 public:
  struct State { u32 launches_done; };
  static constexpr bool has_short_rounds = !workload::skewed && Load::busy_ops == 0;
  static constexpr u32 unrolled_rounds = has_short_rounds ? 8 : 1;

  BL_DEVICE void finish() {
    Trial::finish();
    if (Load::busy_ops != 0 && sums_[0] + sums_[1] + sums_[2] + sums_[3] < 0) trap();  // keeps them
    if (Load::shared_traffic && block_rank() == 0 && thread_rank() == 0)
      store<Scope::device>(launches_done(), run.first_round + 1);
  }

 protected:
  BL_DEVICE explicit OnChipTrial(const Run& run) : Trial(run) {
    if (only_makes_traffic()) read_shared_memory_until_done();
  }

  // With shared-memory traffic, two blocks fill each SM, and all but block 0 only make traffic.
  BL_DEVICE static bool only_makes_traffic() { return Load::shared_traffic && block_rank() != 0; }

  BL_DEVICE void expect(u32 seen, u32 writer, u32 round, u32 word, u32 reader) const {
    const u32 expected = stamp(writer, round, word);
    if (seen != expected) report(stale_data, reader, writer, round, expected, seen);
  }

  // A fixed number of multiply-adds that can issue every cycle, so that spinning waiters slow them.
  BL_DEVICE void keep_busy() {
#pragma unroll 1
    for (u32 done = 0; done != Load::busy_ops; done += 64) {
#pragma unroll
      for (u32 i = 0; i < 64; ++i) sums_[i % 4] = sums_[i % 4] * 0.5f + 1;
    }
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

  float sums_[4] = {float(run.seed), float(run.rounds), float(run.first_round),
                    float(thread_rank())};
};

}  // namespace bl::harness
