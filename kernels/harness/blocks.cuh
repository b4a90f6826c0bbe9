// Rounds whose participants are whole blocks that pass a payload through global memory.
#pragma once

#include "trial.cuh"

namespace bl::harness {

// Takes `2 * participants * max(payload_bytes, 4 * threads)` bytes of payload. Rounds alternate
// between two halves, so that a fast writer cannot reach what a slow reader still needs.
class BlocksTrial : public Trial {
 protected:
  using Trial::Trial;

  BL_DEVICE u32* slot(u32 block, u32 round, u32 words) const {
    return static_cast<u32*>(run.payload) + (u64(round % 2) * run.participants + block) * words;
  }

  // Everything that a round does before the barrier.
  template <Mode mode> BL_DEVICE void produce(u32 round) const {
    if constexpr (mode == Mode::checked) produce_checked(round);
    if constexpr (mode == Mode::loaded) {
      skew(block_rank(), round);
      write_own_slot(round);
    }
  }

  // Everything that a round does after it.
  template <Mode mode> BL_DEVICE void consume(u32 round) {
    if constexpr (mode == Mode::checked) consume_checked(round);
    if constexpr (mode == Mode::loaded) read_next_slot(round);
  }

  // One warp, each in turn, speaks for the block; in a straggling block it is the one that is late.
  BL_DEVICE void enter_with_a_late_warp(u32 round) const {
    if (warp_rank() != mix(run.seed, round, 1) % block_warps()) return;
    if (straggles(block_rank(), round)) spin_for(late_cycles);
    if (lane_rank() == 0) enter_round(block_rank(), round);
  }

  // Each warp looks at the straggler, or at whoever would have been it.
  BL_DEVICE void witness(u32 round) const {
    if (lane_rank() == 0)
      expect_entered(block_rank(), mix(run.seed, round) % run.participants, round);
  }

 private:
  BL_DEVICE void write_own_slot(u32 round) const {
    if constexpr (workload::payload_bytes != 0) {
      write_payload(timed_slot(block_rank(), round), workload::payload_bytes, thread_rank(),
                    workload::threads, timed_stamp(block_rank(), round) + mismatch_);
    }
  }

  BL_DEVICE void read_next_slot(u32 round) {
    if constexpr (workload::payload_bytes != 0) {
      mismatch_ |= read_payload(timed_slot(next_, round), workload::payload_bytes, thread_rank(),
                                workload::threads, timed_stamp(next_, round));
    }
  }

  BL_DEVICE u32* timed_slot(u32 block, u32 round) const {
    return slot(block, round, workload::payload_bytes / 4);
  }

  BL_DEVICE u32 checked_words() const {
    return run.orders_memory ? most(run.payload_bytes / 4, block_threads()) : 0;
  }

  BL_DEVICE void produce_checked(u32 round) const {
    enter_with_a_late_warp(round);
    const u32 words = checked_words();
    for (u32 word = thread_rank(); word < words; word += block_threads())
      slot(block_rank(), round, words)[word] = stamp(block_rank(), round, word);
  }

  // A block's threads read all its peers between them. Each stays with one peer for a few rounds,
  // so that a missing acquire finds an old line in its cache.
  BL_DEVICE void consume_checked(u32 round) const {
    const u32 peer = (next_ + thread_rank() + round / 8 * block_threads()) % run.participants;
    const u32 words = checked_words();
    u32 seen = 0, expected = 0;
    for (u32 i = thread_rank(); i < words; i += block_threads()) {
      const u32 word = words - 1 - i;
      const u32 read = slot(peer, round, words)[word], written = stamp(peer, round, word);
      if (read != written) {
        seen = read;
        expected = written;
      }
    }
    if (seen != expected && expect_entered(block_rank(), peer, round))
      report(stale_data, block_rank(), peer, round, expected, seen);
    witness(round);
  }

  const u32 next_ = block_rank() + 1 == run.participants ? 0 : block_rank() + 1;
};

}  // namespace bl::harness
