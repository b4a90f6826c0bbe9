// The pipeline family: a producer warpgroup passes tiles of global memory to consumer warps.
//   template <u32 stages, u32 bytes> class Ring;  State, in shared memory and uninitialised;
//   Ring(State*, u32 consumer_warps), by every thread;
//   producers: push(const Vector* global), and drain() at the end;  consumers: front();  pop();
#pragma once

#include "../grid/counter.cuh"
#include "../support/stage_ring.cuh"
#include "onchip.cuh"

namespace bl::harness {

// A round is one tile. Each block cycles through `tiles` of the payload, more than it has stages.
// Within a cluster, a block's consumers get the tiles of the block before it.
template <class Ring, u32 consumers, u32 tiles, u32 cluster_blocks, bool fills_card, class L>
class PipelineTrial : public OnChipTrial<L> {
  using Base = OnChipTrial<L>;
  using Base::run;
  static constexpr u32 vectors = L::words / 4;

 public:
  struct State : Base::State { grid::Counter<>::State all_blocks; };

  BL_DEVICE PipelineTrial(const Run& run, const Trial::Axes&)
      : Base(run), ring_(reinterpret_cast<typename Ring::State*>(dynamic_shared()), consumers) {
    if (!this->is_neighbour()) fill_source();
    if constexpr (fills_card)
      meet_all_blocks(), start_ns_ = nanoseconds(), start_cycles_ = cycles();
  }

  BL_DEVICE bool is_timer() const { return block_rank() == 0 && thread_rank() == producer_threads; }

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if (this->is_neighbour()) return;
    if (is_producer_) {
      if (mode == Mode::checked &&
          mix(run.seed, round, 2) % (8 * producer_threads) == thread_rank())
        spin_for(Base::late_cycles);
      ring_.push(source() + first_vector(block_rank()));
    } else {
      consume<mode>(round);
    }
    if (++tile_ == tiles) tile_ = 0;
    if (fills_card && mode != Mode::checked) ++timed_rounds_;
  }

  BL_DEVICE void finish() {
    if (is_producer_) ring_.drain();
    if constexpr (fills_card) time_all_blocks();
    Base::finish();
  }

 private:
  BL_DEVICE Vector* source() const { return static_cast<Vector*>(run.payload); }
  BL_DEVICE u32 first_vector(u32 block) const { return (block * tiles + tile_) * vectors; }
  BL_DEVICE u32 word_of(u32 vector, u32 word) const {
    return 4 * vector + word + run.first_round + 1;
  }

  BL_DEVICE void fill_source() {
    for (u32 i = thread_rank(); i < tiles * vectors; i += block_threads()) {
      const u32 at = first_vector(block_rank()) + i;
      source()[at] = {{word_of(at, 0), word_of(at, 1), word_of(at, 2), word_of(at, 3)}};
    }
    if constexpr (sm >= 90) chip::fence_async_proxy_global();
    sync_block();
  }

  template <Mode mode> BL_DEVICE void consume(u32 round) {
    const u32 rank = thread_rank() - producer_threads, warp = rank / 32;
    const u32 place = block_rank() % cluster_blocks;
    const u32 first =
        first_vector(block_rank() - place + (place + cluster_blocks - 1) % cluster_blocks);
    if (mode == Mode::checked && block_rank() == 0 && lane_rank() == 0)
      this->enter_round(warp, round);
    const Vector* tile = ring_.front();
    if constexpr (mode == Mode::checked) {
      if (this->straggles(warp, round) && lane_rank() == round % 32) spin_for(Base::late_cycles);
    } else {
      if (L::skewed) this->skew(warp, round);
      this->keep_busy();
    }
    // Checked, the shares rotate, so that a small tile reaches every lane in time.
    const u32 share = mode == Mode::checked ? (rank + 7 * round) % (32 * consumers) : rank;
    for_each_share<vectors>(share, Constant<32 * consumers>{}, [&](u32 i) {
      const Vector seen = tile[i];
      for (u32 word = 0; word < 4; ++word)
        this->template expect<mode>(seen.words[word], word_of(first + i, word), warp, warp, round);
    });
    ring_.pop();
  }

  BL_DEVICE void meet_all_blocks() {
    grid::Counter<>(&static_cast<State*>(run.state)->all_blocks).sync();
  }

  // SMs do not share the memory evenly, so block 0's pace is not the card's. The sample becomes the
  // mean round from the common start to the last block's end.
  BL_DEVICE void time_all_blocks() {
    meet_all_blocks();
    if (!is_timer() || timed_rounds_ == 0) return;
    Sample& sample = *run.sample;
    sample.end_ns = sample.start_ns + (nanoseconds() - start_ns_) * run.rounds / timed_rounds_;
    sample.end_cycles =
        sample.start_cycles + u32(u64(cycles() - start_cycles_) * run.rounds / timed_rounds_);
  }

  // The shuffle tells the compiler that a warp has one role.
  const bool is_producer_ = shuffle(thread_rank(), 0) < producer_threads;
  Ring ring_;
  u32 tile_ = 0, timed_rounds_ = 0, start_cycles_ = 0;
  u64 start_ns_ = 0;
};

}  // namespace bl::harness
