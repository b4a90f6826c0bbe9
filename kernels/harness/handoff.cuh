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
template <class Turns, u32 groups, u32 tile_turns, class L>
class HandoffTrial : public OnChipTrial<L> {
  using Base = OnChipTrial<L>;
  using Base::run;
  struct Witness { u32 threads_left; };

 public:
  BL_DEVICE HandoffTrial(const Run& run, const Trial::Axes&)
      : Base(run), turns_(&block_shared<typename Turns::State>(), group_) {
    if (thread_rank() == 0) block_shared<Witness>().threads_left = 0;
    if (group_ == groups - 1) write_payload<Mode::checked>(run.first_round - 1);
    sync_block();
    turns_.set_up();
  }

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if (this->is_neighbour()) return;
    if constexpr (mode == Mode::checked) begin_tiles_at_random(round);
    else if constexpr (tile_turns != 0)
      if (round % tile_turns == 0) turns_.drain(), turns_.set_up();
    if (mode != Mode::checked && L::skewed) this->skew(group_, round);

    turns_.enter();
    if constexpr (mode == Mode::checked) witness_turn(round);
    else this->keep_busy();
    if (mode != Mode::checked || run.orders_memory)
      read_payload<mode>(round), write_payload<mode>(round);
    turns_.leave();
  }

  BL_DEVICE void finish() {
    turns_.drain();
    Base::finish();
  }

 private:
  template <Mode mode>
  static constexpr u32 words =
      mode == Mode::checked && L::words < warpgroup_threads ? warpgroup_threads : L::words;

  BL_DEVICE static u32 rank() { return thread_rank() % warpgroup_threads; }

  BL_DEVICE static u32& slot(u32 group, u32 word) {
    return reinterpret_cast<u32*>(dynamic_shared())[group * words<Mode::checked> + word];
  }

  template <Mode mode> BL_DEVICE void write_payload(u32 round) {
    for_each_share<words<mode>>(rank(), Constant<warpgroup_threads>{}, [&](u32 word) {
      slot(group_, word) = this->stamp(group_, round, word);
    });
  }

  template <Mode mode> BL_DEVICE void read_payload(u32 round) {
    const u32 previous = (group_ + groups - 1) % groups, its_round = round - (group_ == 0);
    for_each_share<words<mode>>(
        warpgroup_threads - 1 - rank(), Constant<warpgroup_threads>{}, [&](u32 word) {
          this->template expect<mode>(slot(previous, word), this->stamp(previous, its_round, word),
                                      group_, previous, round);
        });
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

  // The shuffle tells the compiler that a warp has one group.
  const u32 group_ = shuffle(thread_rank() / warpgroup_threads, 0);
  Turns turns_;
};

}  // namespace bl::harness
