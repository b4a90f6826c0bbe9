// summary: The same around grid.sync: atomics for integers, partials in a fixed order for floats.
// type: bl::allreduce::Cooperative
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..8192
// tunables: dtype=float32|float64|int32|int64|uint32|uint64, op=sum|minimum|maximum
// launch: cooperative
#pragma once

#include <cooperative_groups.h>

#include "../support/block_fold.cuh"
#include "../support/reduction.cuh"

namespace bl::allreduce {

// What both ways share: the round, kept between launches, and the block's own fold.
template <class Partial> class AroundGridSync {
 public:
  static constexpr u32 max_blocks = 8192;
  BL_DEVICE u32 terms() const { return grid_blocks() * block_threads(); }

 protected:
  BL_DEVICE explicit AroundGridSync(u32* kept) : kept_(kept), slot_(*kept) {
    sync_block();
    own_.clear(), all_.clear();
    grid_.sync();
  }
  BL_DEVICE ~AroundGridSync() { if (grid_.thread_rank() == 0) *kept_ = slot_; }

  BL_DEVICE Partial over_block(Partial mine) const {
    own_.give(mine.over_warp());
    sync_block();
    return own_.total();
  }

  cooperative_groups::grid_group grid_ = cooperative_groups::this_grid();
  BlockFold<Partial, 0> own_;
  BlockFold<Partial, 1> all_;
  u32* kept_;
  u32 slot_;
};

// One atomic a block. Of three totals, one is being filled, one read and one cleared.
template <class Partial> class ByAtomics : public AroundGridSync<Partial> {
  using Base = AroundGridSync<Partial>;

 public:
  struct State { Padded<Partial> totals[3]; u32 slot; };
  BL_DEVICE explicit ByAtomics(State* state) : Base(&state->slot), state_(state) {}

  BL_DEVICE Partial combine(Partial mine) {
    Partial& total = state_->totals[this->slot_].value;
    this->slot_ = this->slot_ == 2 ? 0 : this->slot_ + 1;
    const Partial block = this->over_block(mine);
    if (thread_rank() == 0) {
      fold_into(total, block);
      if (block_rank() == 0) state_->totals[this->slot_].value = {};
    }
    this->grid_.sync();
    return total;
  }

 private:
  template <class Bits> using Sum = IntegerPartial<Bits, Plus>;
  template <class Bits> using Maximum = IntegerPartial<Bits, Larger>;
  template <class B> BL_DEVICE static void fold_into(Sum<B>& to, Sum<B> p) {
    atomicAdd(&to.bits, p.bits);
  }
  template <class B> BL_DEVICE static void fold_into(Maximum<B>& to, Maximum<B> p) {
    atomicMax(&to.bits, p.bits);
  }

  State* state_;
};

// Float atomics would add in a different order each time, so every block adds up all the partials.
template <class Partial> class ByPartials : public AroundGridSync<Partial> {
  using Base = AroundGridSync<Partial>;

 public:
  struct State { Partial of_block[2][Base::max_blocks]; u32 slot; };
  BL_DEVICE explicit ByPartials(State* state) : Base(&state->slot), state_(state) {}

  BL_DEVICE Partial combine(Partial mine) {
    Partial* partials = state_->of_block[this->slot_];
    this->slot_ ^= 1;
    const Partial block = this->over_block(mine);
    if (thread_rank() == 0) partials[block_rank()] = block;
    this->grid_.sync();
    Partial read = Partial::none();
#pragma unroll 1
    for (u32 i = thread_rank(); i < grid_blocks(); i += block_threads()) read = read + partials[i];
    this->all_.give(read.over_warp());
    sync_block();
    return this->all_.total();
  }

 private:
  State* state_;
};

template <class Partial> struct Way { using type = ByAtomics<Partial>; };
template <class Float> struct Way<FloatPartial<Float>> {
  using type = ByPartials<FloatPartial<Float>>;
};
template <class Partial> using FastestWay = typename Way<Partial>::type;

template <class T = float32, Operation op = sum> using Cooperative = Reduction<T, op, FastestWay>;

}  // namespace bl::allreduce
