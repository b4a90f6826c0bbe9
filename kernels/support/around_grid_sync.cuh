// The two ways to build an all-reduce on grid.sync. Both take whole blocks and the whole grid.
// They are the rivals of the tuned one, so a round holds nothing that a plain loop's would not.
#pragma once

#include "../platform/vendor_grid_sync.cuh"
#include "all_threads_present.cuh"
#include "block_fold.cuh"
#include "rounds.cuh"

namespace bl {

template <class Partial, class Combine, u32 count> class AroundGridSync {
 public:
  static constexpr u32 max_blocks = 8192;

  BL_DEVICE void prepare() { rounds_.prepare(); }

 protected:
  BL_DEVICE explicit AroundGridSync(RoundsState<max_blocks>* rounds) : rounds_(rounds, {}, {}) {
    sync_block();  // an earlier object in this launch has stored its last round
    fold_.set_up();
    totals_.set_up();
    if (warp_ == 0) totals_.fill_beyond(block_warps());
  }

  BL_DEVICE ~AroundGridSync() {
    if (rounds_.has_started()) rounds_.save();
  }

  // Returns the round.
  template <class Erase> BL_DEVICE u32 fold_block(const Array<Partial, count>& mine, Erase erase) {
    if (!rounds_.has_started()) {
      prepare();
      sync_block_or_trap();
      rounds_.start(erase);
    }
    fold_.put(mine);
    sync_block();
    return rounds_.advance();
  }

  // Each element of an array has a warp.
  template <class Action> BL_DEVICE void for_own_elements(Action action) const {
    for_elements_of_warp<count>(warp_, block_warps(), action);
  }

  Rounds<max_blocks, WholeBlock, WholeGrid> rounds_;
  BlockFold<Partial, Combine, count> fold_;
  ElementTotals<Partial, Combine, count, WholeBlock> totals_;
  u32 warp_ = uniform_warp_rank();
  bool is_first_lane_ = pin(lane_rank() == 0);
};

// One atomic per block. The totals take turns: one is filled and read while another is cleared.
// Each element of an array has a line of its own, so that the L2 serves them side by side.
template <class Partial, class Combine, u32 count, class, class>
class ByAtomics : public AroundGridSync<Partial, Combine, count> {
  using Base = AroundGridSync<Partial, Combine, count>;
  static constexpr u32 turns = 4, lines_apart = count == 1 ? 1 : 9;

 public:
  struct State {
    Padded<Partial> totals[turns * count * lines_apart];
    RoundsState<Base::max_blocks> rounds;
  };
  BL_DEVICE ByAtomics(State* state, WholeBlock, WholeGrid)
      : Base(&state->rounds), totals_(pin_global(state->totals)) {}

  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    const u32 round = this->fold_block(mine, [&] {
      this->for_own_elements([&](u32 i) {
        for (u32 turn = 0; clears_ && turn < turns; ++turn) total_of(turn, i) = 0;
      });
    });
    this->for_own_elements([&](u32 i) {
      const Partial block = this->fold_.total(i);
      if (this->is_first_lane_) apply(&total_of(round, i), block, Combine{});
      if (clears_) total_of(round + 1, i) = 0;
    });
    vendor_grid_sync();
    Array<Partial, count> totals;
    for (u32 i = 0; i < count; ++i) totals[i] = total_of(round, i);
    return totals;
  }

 private:
  BL_DEVICE Partial& total_of(u32 round, u32 element) const {
    return totals_[(round % turns * count + element) * lines_apart].value;
  }

  BL_DEVICE static void apply(Partial* total, Partial block, Plus) { atomicAdd(total, block); }
  BL_DEVICE static void apply(Partial* total, Partial block, Larger) { atomicMax(total, block); }

  Padded<Partial>* totals_;
  bool clears_ = pin(block_rank() == 0 && lane_rank() == 0);
};

// Every block writes its partial result, and then combines everyone's, in a fixed order.
template <class Partial, class Combine, u32 count, class, class>
class ByPartials : public AroundGridSync<Partial, Combine, count> {
  using Base = AroundGridSync<Partial, Combine, count>;

 public:
  struct State {
    Partial partials[2 * count * Base::max_blocks];  // [round % 2][element][block]
    RoundsState<Base::max_blocks> rounds;
  };
  BL_DEVICE ByPartials(State* state, WholeBlock, WholeGrid)
      : Base(&state->rounds),
        own_(pin_global(state->partials + block_rank())),
        first_(state->partials + first_block() + lane_rank()) {}

  BL_DEVICE Array<Partial, count> combine(const Array<Partial, count>& mine) {
    const u32 buffer = this->fold_block(mine, [] {}) % 2 * count * Base::max_blocks;
    this->for_own_elements([&](u32 i) {
      const Partial block = this->fold_.total(i);
      if (this->is_first_lane_) own_[buffer + i * Base::max_blocks] = block;
    });
    const Partial* first = pin_global(first_ + buffer);
    vendor_grid_sync();
    if constexpr (count != 1) {
      this->for_own_elements(
          [&](u32 i) { this->totals_.put(i, read(first + i * Base::max_blocks, length_)); });
    } else if (length_ != 0) {
      this->totals_.put(this->warp_, read(first, length_));
    } else {
      this->totals_.put_nothing(this->warp_);
    }
    sync_block();
    return this->totals_.totals(readers_);
  }

 private:
  // By a whole warp, each lane with its first partial. Its loads are in flight together.
  template <u32 loads> BL_DEVICE static Partial read_at_once(const Partial* partials, u32 length) {
    Array<Partial, loads> values;
    for (u32 step = 0; step < loads; ++step) {
      values[step] = padding_value<Partial, Combine>();
      if (has_striped(step, length)) values[step] = partials[step * stripe_lanes];
    }
    return fold_striped<Combine>(values, length);
  }

  BL_DEVICE static Partial read(const Partial* partials, u32 length) {
    if (count == 1 && length <= stripe_lanes) return read_at_once<1>(partials, length);
    constexpr u32 loads = 5, batch = loads * stripe_lanes;
    Partial total = read_at_once<loads>(partials, length);
#pragma unroll 1
    for (u32 first = batch; first < length; first += batch)
      total = Combine{}(total, read_at_once<loads>(partials + first, length - first));
    return total;
  }

  // A single value is read by up to eight warps, each with a part of the blocks.
  BL_DEVICE static u32 part() {
    if (count != 1) return grid_blocks();
    return divide_up(grid_blocks(), least(block_warps(), 8) * stripe_lanes) * stripe_lanes;
  }
  BL_DEVICE u32 first_block() const {
    return count == 1 ? least(this->warp_ * part(), grid_blocks()) : 0;
  }

  Partial* own_;
  const Partial* first_;
  u32 length_ = uniform(least(grid_blocks() - first_block(), part()));
  u32 readers_ = uniform(divide_up(grid_blocks(), part()));
};

}  // namespace bl
