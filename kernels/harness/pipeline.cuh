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
template <class Ring, u32 consumers, u32 tile_bytes, u32 tiles, u32 cluster_blocks,
          bool fills_card, class Load>
class PipelineTrial : public OnChipTrial<Load> {
  using Base = OnChipTrial<Load>;
  using Base::run;
  static constexpr u32 vectors = tile_bytes / sizeof(Vector), consumer_threads = 32 * consumers;

 public:
  struct State : Base::State { grid::Counter<>::State all_blocks; };
  static constexpr bool has_roles = true;

  BL_DEVICE PipelineTrial(const Run& run, const Trial::Axes&)
      : Base(run), ring_(reinterpret_cast<typename Ring::State*>(dynamic_shared()), consumers) {
    if (!this->only_makes_traffic()) fill_source();
    if constexpr (fills_card) {
      meet_all_blocks();
      start_ns_ = nanoseconds();
      start_cycles_ = cycles();
    }
  }

  BL_DEVICE bool is_timer() const { return block_rank() == 0 && thread_rank() == producer_threads; }

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if (this->only_makes_traffic()) return;
    if (is_producer_) produce<mode>(round);
    else consume<mode>(round);
  }

  // Unrolling twice pays for keeping track of the stamps, which a plain loop does not.
  BL_DEVICE void timed_rounds(u32 first, u32 end) {
    if (this->only_makes_traffic()) return;
    if (is_producer_) {
#pragma unroll 2
      for (u32 left = end - first; left != 0; --left) push_next_tile();
    } else {
#pragma unroll 2
      for (u32 round = first; round != end; ++round) consume<Mode::loaded>(round);
    }
    timed_rounds_ += end - first;
  }

  BL_DEVICE void finish() {
    if (is_producer_) ring_.drain();
    if constexpr (fills_card) time_all_blocks();
    Base::finish();
  }

 private:
  // A tile is named by its offset in the payload, in bytes.
  BL_DEVICE static u32 first_tile(u32 block) {
    constexpr bool is_only_ring = !fills_card && cluster_blocks == 1;
    return is_only_ring ? 0 : block * tiles * tile_bytes;
  }
  BL_DEVICE Vector* source(u32 tile) const {
    return reinterpret_cast<Vector*>(static_cast<char*>(run.payload) + tile);
  }
  BL_DEVICE u32 tile_stamp(u32 tile) const { return tile + run.first_round + 1; }

  // A vector's words sum to four times its tile's stamp, and two of them tell its place.
  BL_DEVICE static Vector vector_at(u32 index, u32 stamp) {
    return {{stamp + index, stamp - index, stamp, stamp}};
  }

  BL_DEVICE void fill_source() {
    for (u32 i = thread_rank(); i < tiles * vectors; i += block_threads()) {
      const u32 tile = first_tile(block_rank()) + i / vectors * tile_bytes;
      source(tile)[i % vectors] = vector_at(i % vectors, tile_stamp(tile));
    }
    if constexpr (sm >= 90) chip::fence_async_proxy_global();
    sync_block();
  }

  template <Mode mode> BL_DEVICE void produce(u32 round) {
    if (mode == Mode::checked && mix(run.seed, round, 2) % (8 * producer_threads) == thread_rank())
      spin_for(Base::late_cycles);
    push_next_tile();
  }

  BL_DEVICE void push_next_tile() {
    ring_.push(source(tile_));
    next_tile();
  }

  template <Mode mode> BL_DEVICE void consume(u32 round) {
    if (mode == Mode::checked && block_rank() == 0 && lane_rank() == 0)
      this->enter_round(consumer_warp(), round);
    const Vector* tile = ring_.front();
    if constexpr (mode == Mode::checked) check_tile(tile, round);
    if constexpr (mode == Mode::loaded) read_tile(tile, round);
    ring_.pop();
    next_tile();
  }

  BL_DEVICE void next_tile() {
    tile_ += tile_bytes;
    if (tile_ == first_tile_ + tiles * tile_bytes) tile_ = first_tile_;
  }

  BL_DEVICE void read_tile(const Vector* tile, u32 round) {
    this->skew(consumer_warp(), round);
    this->keep_busy();
    constexpr u32 readers = vectors < consumer_threads ? vectors : consumer_threads;
    if (readers == consumer_threads || consumer_rank() < readers)
      this->mismatch_ |= read_vectors(tile, vectors, consumer_rank(), readers, tile_stamp(tile_));
  }

  // The shares rotate, so that a small tile reaches every lane in time.
  BL_DEVICE void check_tile(const Vector* tile, u32 round) {
    const u32 warp = consumer_warp(), share = (consumer_rank() + 7 * round) % consumer_threads;
    if (this->straggles(warp, round) && lane_rank() == round % 32) spin_for(Base::late_cycles);
    for (u32 i = share; i < vectors; i += consumer_threads) {
      const Vector seen = tile[i], expected = vector_at(i, tile_stamp(tile_));
      for (u32 word = 0; word < 4; ++word)
        if (seen.words[word] != expected.words[word])
          this->report(stale_data, warp, warp, round, expected.words[word], seen.words[word]);
    }
  }

  BL_DEVICE static u32 consumer_rank() { return thread_rank() - producer_threads; }
  BL_DEVICE static u32 consumer_warp() { return consumer_rank() / 32; }

  // The block whose tiles this one's consumers get.
  BL_DEVICE static u32 sender() {
    const u32 place = block_rank() % cluster_blocks;
    return block_rank() - place + (place + cluster_blocks - 1) % cluster_blocks;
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

  const bool is_producer_ = uniform(thread_rank()) < producer_threads;
  const u32 first_tile_ = first_tile(is_producer_ ? block_rank() : sender());
  Ring ring_;
  u32 tile_ = first_tile_, timed_rounds_ = 0, start_cycles_ = 0;
  u64 start_ns_ = 0;
};

}  // namespace bl::harness
