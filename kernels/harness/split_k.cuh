// A split-K reduction. Consecutive blocks form tiles of `splits`, of which the last may be smaller.
// Each block writes a partial result, and a block that finishes the tile reads its peers'.
#pragma once

#include "../support/participants.cuh"
#include "blocks.cuh"

namespace bl::harness {

// As in a user's kernel, `splits` is a constant, so that a thread's loads are in flight together.
template <u32 splits> class SplitKTrial : public BlocksTrial {
 protected:
  // The family refuses more.
  static constexpr u32 max_tiles = 1024;

  BL_DEVICE explicit SplitKTrial(const Run& run)
      : BlocksTrial(run),
        tile_(block_rank() / splits),
        first_block_(tile_ * splits),
        blocks_(block_rank() - first_block_, least(splits, run.participants - first_block_)) {}

  // Reads the partial results of the tile's blocks from rank `first` on, of which there is one at
  // least. So that timed rounds need no branch, a small tile's last one is read repeatedly.
  template <Mode mode, u32 first> BL_DEVICE void reduce_from(u32 round) {
    if constexpr (mode == Mode::checked) {
      for (u32 rank = first; rank < blocks_.size(); ++rank)
        check_partial(first_block_ + rank, round);
    } else if constexpr (mode == Mode::loaded && workload::payload_bytes != 0) {
#pragma unroll 8
      for (u32 rank = first; rank < splits; ++rank) {
        const u32 peer = first_block_ + least(rank, blocks_.size() - 1);
        mismatch_ |= read_payload(slot(peer, round, workload::payload_bytes / 4),
                                  workload::payload_bytes, thread_rank(), workload::threads,
                                  timed_stamp(peer, round));
      }
    }
  }

  const u32 tile_, first_block_;
  const BlockSubset blocks_;

 private:
  // Each thread reads words that a thread of another rank wrote.
  BL_DEVICE void check_partial(u32 peer, u32 round) const {
    const u32 words = run.orders_memory ? most(run.payload_bytes / 4, block_threads()) : 0;
    for (u32 i = thread_rank(); i < words; i += block_threads()) {
      const u32 word = words - 1 - i;
      const u32 read = slot(peer, round, words)[word], written = stamp(peer, round, word);
      if (read != written && expect_entered(block_rank(), peer, round))
        report(stale_data, block_rank(), peer, round, written, read);
    }
    if (lane_rank() == 0) expect_entered(block_rank(), peer, round);
  }
};

}  // namespace bl::harness
