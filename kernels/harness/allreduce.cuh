// The all-reduce family: every thread gives a value, and every thread gets their sum, minimum or
// maximum.
//   using Value;  static constexpr Operation operation;  struct State;  Barrier(State*);
//   Value reduce(Value);
#pragma once

#include "../support/reduction.cuh"
#include "blocks.cuh"

namespace bl::harness {

template <class Barrier> class AllreduceTrial : public BlocksTrial {
  using Value = typename Barrier::Value;
  static constexpr Operation op = Barrier::operation;

 public:
  using State = typename Barrier::State;

  BL_DEVICE AllreduceTrial(const Run& run, const Axes&)
      : BlocksTrial(run), barrier_(static_cast<State*>(run.state)) {}

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if constexpr (mode == Mode::checked) return check(round);
    if constexpr (mode == Mode::loaded) skew(block_rank(), round);
    // Each value waits for the result before it, as in a solver, so rounds cannot overlap.
    last_ = barrier_.reduce(last_ == Value(0) ? Value(2) : Value(1));
  }

  BL_DEVICE void finish() {
    if (last_ == Value(0)) report(wrong_result, block_rank(), block_rank(), 0, 1, 0);
  }

 private:
  // Every thread gives a small number, and one thread, each in turn, a large one. All sums are
  // exact. Now and then a float sum hides them between two huge terms that cancel.
  BL_DEVICE void check(u32 round) {
    enter_with_a_late_warp(round);
    const u32 threads = run.participants * block_threads();
    const u32 self = block_rank() * block_threads() + thread_rank();
    const u32 chosen = mix(run.seed, round, 2) % threads;
    const Value small = Value(round % 3 + 4), spike = large(round);
    const bool cancels = op == sum && is_float<Value> && round % 5 == 4;
    Value mine = self == chosen ? spike : small;
    Value expected = op == sum ? wrapping_sum(spike, small, threads - (cancels ? 3 : 1)) : spike;
    if constexpr (is_float<Value>) {
      if (cancels && self == (chosen + 1) % threads) mine = Value(3e38);
      if (cancels && self == (chosen + threads / 2) % threads) mine = Value(-3e38);
    }
    const Value seen = barrier_.reduce(mine);
    if (seen != expected)
      report(wrong_result, block_rank(), block_rank(), round, bit_cast<BitsOf<Value>>(expected),
             bit_cast<BitsOf<Value>>(seen));
    witness(round);
  }

  BL_DEVICE Value large(u32 round) const {
    const u32 noise = mix(run.seed, round, 3);
    if (op == minimum) return Value(-1) < Value(0) ? Value(-i32(noise % 1000)) : Value(noise % 4);
    if (op == maximum || is_float<Value>) return Value(noise % 1000 + 8);
    return Value(u64(noise) << 32 | ~noise);
  }

  BL_DEVICE static Value wrapping_sum(Value once, Value repeated, u32 times) {
    if constexpr (is_float<Value>) return once + repeated * Value(times);
    else return Value(u64(once) + u64(repeated) * times);
  }

  Barrier barrier_;
  Value last_ = 1;
};

}  // namespace bl::harness
