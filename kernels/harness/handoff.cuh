// The hand-off family: warpgroups take turns, in order and one at a time.
//   template <class Ids> class Turns;  State, in shared memory and uninitialised;
//   Turns(State*, u32 group), once, by every thread of the block;
//   for each tile, by every group: set_up();  enter(), leave() as often as the others;  drain();
#pragma once

#include "../support/turn_ids.cuh"
#include "onchip.cuh"

namespace bl::harness {

// A round is one turn for each group. `tile_turns` rounds make a tile; 0 is one tile for them all.
// Takes `groups * max(payload_bytes, 512)` bytes of dynamic shared memory.
template <class Turns, u32 groups, u32 tile_turns, class Load>
class HandoffTrial : public OnChipTrial<Load> {
  using Base = OnChipTrial<Load>;
  using Base::run;
  struct Witness { u32 threads_left; };

 public:
  BL_DEVICE HandoffTrial(const Run& run, const Trial::Axes&)
      : Base(run), turns_(&block_shared<typename Turns::State>(), group_) {
    if (thread_rank() == 0) block_shared<Witness>().threads_left = 0;
    // Whatever the kind of round, the first turn finds zeros.
    if (group_ == groups - 1)
      for (u32 word = rank(); word < words; word += warpgroup_threads) slot(group_)[word] = 0;
    sync_block();
    turns_.set_up();
  }

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if (this->only_makes_traffic()) return;
    if constexpr (mode == Mode::checked) begin_tiles_at_random(round);
    if constexpr (mode == Mode::loaded) {
      if constexpr (tile_turns != 0)
        if (round % tile_turns == 0) turns_.drain(), turns_.set_up();
      this->skew(group_, round);
    }
    turns_.enter();
    if constexpr (mode == Mode::checked) checked_turn(round);
    if constexpr (mode == Mode::loaded) timed_turn(round);
    turns_.leave();
  }

  BL_DEVICE void finish() {
    turns_.drain();
    Base::finish();
  }

 private:
  static constexpr u32 bytes = workload::payload_bytes;
  static constexpr u32 words = bytes / 4 < warpgroup_threads ? warpgroup_threads : bytes / 4;

  BL_DEVICE static u32 rank() { return thread_rank() % warpgroup_threads; }

  BL_DEVICE static u32* slot(u32 group) {
    return reinterpret_cast<u32*>(dynamic_shared()) + group * words;
  }

  BL_DEVICE u32 previous_group() const { return (group_ + groups - 1) % groups; }
  // The turn before group 0's is in the round before.
  BL_DEVICE u32 round_of_previous_turn(u32 round) const { return group_ == 0 ? round - 1 : round; }

  BL_DEVICE void timed_turn(u32 round) {
    this->keep_busy();
    this->mismatch_ |= read_payload(slot(previous_group()), bytes, rank(), warpgroup_threads,
                                    timed_stamp(0, round_of_previous_turn(round)));
    write_payload(slot(group_), bytes, rank(), warpgroup_threads,
                  timed_stamp(0, round) + this->mismatch_);
  }

  BL_DEVICE void checked_turn(u32 round) {
    witness_turn(round);
    if (!run.orders_memory) return;
    const u32 writer = previous_group();
    if (group_ != 0 || round != run.first_round) {
      for (u32 word = warpgroup_threads - 1 - rank(); word < words; word += warpgroup_threads)
        this->expect(slot(writer)[word], writer, round_of_previous_turn(round), word, group_);
    }
    for (u32 word = rank(); word < words; word += warpgroup_threads)
      slot(group_)[word] = this->stamp(group_, round, word);
  }

  // Ends no tile, one, or one and some empty ones, with a group that is late for each step.
  BL_DEVICE void begin_tiles_at_random(u32 round) {
    if (rank() == 0) this->enter_round(group_, round);
    for (u32 tile = 0; tile < 3 && mix(run.seed, round, 2 + tile) % 2 == 0; ++tile) {
      if (this->straggles(group_, round + tile)) spin_for(Base::late_cycles);
      turns_.drain();
      if (this->straggles(group_, round + tile + 1)) spin_for(Base::late_cycles);
      turns_.set_up();
    }
    if (this->straggles(group_, round + 4)) spin_for(Base::late_cycles);
  }

  // Each thread takes a ticket inside its turn, one of them late. A ticket of another turn means
  // that the order or the exclusion broke.
  BL_DEVICE void witness_turn(u32 round) {
    if (this->straggles(group_, round) && rank() == mix(run.seed, round, 1) % warpgroup_threads)
      spin_for(Base::late_cycles);
    const u32 turn = (round - run.first_round) * groups + group_;
    const u32 seen =
        fetch_add<Scope::block>(&block_shared<Witness>().threads_left, 1) / warpgroup_threads;
    if (seen != turn % (1u << 25)) this->report(wrong_order, group_, group_, round, turn, seen);
  }

  const u32 group_ = uniform(thread_rank() / warpgroup_threads);
  Turns turns_;
};

}  // namespace bl::harness
