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

  BL_DEVICE static u32 stamp(u32 block, u32 round, u32 word) {
    return (round + 1) * 0x10001u + block * 0x101u + word;
  }

  template <Mode mode> BL_DEVICE u32 payload_words() const {
    return most(run.payload_bytes / 4, mode == Mode::checked ? block_threads() : 0);
  }

  // Everything that a round does before the barrier.
  template <Mode mode> BL_DEVICE void produce(u32 round) const {
    if constexpr (mode == Mode::bare) return;
    if constexpr (mode == Mode::loaded) skew(block_rank(), round);
    if constexpr (mode == Mode::checked) enter_with_a_late_warp(round);
    const u32 words = payload_words<mode>();
    if (!run.orders_memory || words == 0) return;
    for (u32 word = thread_rank(); word < words; word += block_threads())
      slot(block_rank(), round, words)[word] = stamp(block_rank(), round, word);
  }

  // Everything that a round does after it.
  template <Mode mode> BL_DEVICE void consume(u32 round) const {
    if constexpr (mode == Mode::bare) return;
    // Checked, a block's threads read all its peers between them. Each stays with one peer for a
    // few rounds, so that a missing acquire finds an old line in its cache.
    const u32 next = block_rank() + 1, words = payload_words<mode>();
    if (words == 0) return;
    const u32 peer = mode == Mode::checked
                         ? (next + thread_rank() + round / 8 * block_threads()) % run.participants
                         : (next == run.participants ? 0 : next);
    u32 seen = 0, expected = 0;
#pragma unroll 4  // with no branch in it, so that the loads overlap
    for (u32 i = thread_rank(); i < (run.orders_memory ? words : 0); i += block_threads()) {
      const u32 word = words - 1 - i;
      const u32 read = slot(peer, round, words)[word], written = stamp(peer, round, word);
      if (read != written) seen = read, expected = written;
    }
    if (seen != expected && (mode != Mode::checked || expect_entered(block_rank(), peer, round)))
      report(stale_data, block_rank(), peer, round, expected, seen);
    if constexpr (mode == Mode::checked) witness(round);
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
};

}  // namespace bl::harness
