// The all-reduce family: every thread gives a value, and every thread gets them all combined.
//   using Value;  static constexpr Operation operation;  struct State;  Barrier(State*);
//   Value reduce(Value);
// A Value is a number, an Indexed number for argmin and argmax, or an Array of either.
#pragma once

#include "../support/reduction.cuh"
#include "blocks.cuh"

namespace bl::harness {

template <class T> struct WithoutIndex { using type = T; };
template <class T> struct WithoutIndex<Indexed<T>> { using type = T; };

template <class Barrier> class AllreduceTrial : public BlocksTrial {
  using Value = typename Barrier::Value;
  using Shape = Elements<Value>;
  using Element = typename Shape::Number;
  using Number = typename WithoutIndex<Element>::type;
  static constexpr Operation op = Barrier::operation;
  static constexpr bool adds = op == sum || op == exact_sum;
  static constexpr bool has_index = op == argmin || op == argmax;

 public:
  using State = typename Barrier::State;

  BL_DEVICE AllreduceTrial(const Run& run, const Axes&)
      : BlocksTrial(run), barrier_(static_cast<State*>(run.state)) {
    for (u32 i = 0; i < Shape::count; ++i) Shape::at(last_, i) = element(1, 0);
  }

  template <Mode mode> BL_DEVICE void round(u32 round) {
    if constexpr (mode == Mode::checked) {
      check(round);
    } else {
      if constexpr (mode == Mode::loaded) skew(block_rank(), round);
      // Each value waits for the result before it, as in a solver, so rounds cannot overlap.
      for (u32 i = 0; i < Shape::count; ++i) {
        Element& given = Shape::at(last_, i);
        given = element(number_of(given) == Number(0) ? 2 : 1, 0);
      }
      last_ = barrier_.reduce(last_);
    }
  }

  BL_DEVICE void finish() {
    for (u32 i = 0; i < Shape::count; ++i) mismatch_ |= number_of(Shape::at(last_, i)) == Number(0);
    BlocksTrial::finish();
  }

 private:
  BL_DEVICE static Element element(Number number, u32 index) {
    if constexpr (has_index) return {number, index};
    else return number;
  }

  BL_DEVICE static Number number_of(Element given) {
    if constexpr (has_index) return given.value;
    else return given;
  }

  BL_DEVICE void check(u32 round) {
    enter_with_a_late_warp(round);
    Value mine, expected;
    for (u32 i = 0; i < Shape::count; ++i)
      pose(round * Shape::count + i, Shape::at(mine, i), Shape::at(expected, i));
    Value seen = barrier_.reduce(mine);
    for (u32 i = 0; i < Shape::count; ++i) {
      const Element got = Shape::at(seen, i), wanted = Shape::at(expected, i);
      if (number_of(got) != number_of(wanted)) {
        report(wrong_result, block_rank(), block_rank(), round,
               bit_cast<BitsOf<Number>>(number_of(wanted)),
               bit_cast<BitsOf<Number>>(number_of(got)));
      }
      if constexpr (has_index) {
        if (got.index != wanted.index)
          report(wrong_result, block_rank(), block_rank(), round, wanted.index, got.index);
      }
    }
    witness(round);
  }

  // Every thread gives a small number, and one thread, each in turn, a large one. Sums are exact in
  // any order. The last thread ties with an indexed winner. Only an exact sum is asked to find its
  // result between two huge terms that cancel.
  BL_DEVICE void pose(u32 problem, Element& mine, Element& expected) const {
    const u32 threads = run.participants * block_threads();
    const u32 self = block_rank() * block_threads() + thread_rank();
    const u32 chosen = mix(run.seed, problem, 2) % threads;
    const Number small = Number(problem % 3 + 4), spike = large(problem);
    const bool cancels = op == exact_sum && is_float<Number> && problem % 5 == 4;
    Number given = self == chosen || (has_index && self == threads - 1) ? spike : small;
    if constexpr (is_float<Number>) {
      if (cancels && self == (chosen + 1) % threads) given = Number(3e38);
      if (cancels && self == (chosen + threads / 2) % threads) given = Number(-3e38);
    }
    const u32 small_terms = cancels ? threads - 3 : threads - 1;
    mine = element(given, self);
    expected = element(adds ? wrapping_sum(spike, small, small_terms) : spike, chosen);
  }

  BL_DEVICE Number large(u32 problem) const {
    const u32 noise = mix(run.seed, problem, 3);
    if (op == minimum || op == argmin)
      return Number(-1) < Number(0) ? Number(-i32(noise % 1000)) : Number(noise % 4);
    if (!adds || is_float<Number>) return Number(noise % 1000 + 8);
    return Number(u64(noise) << 32 | ~noise);
  }

  BL_DEVICE static Number wrapping_sum(Number once, Number repeated, u32 times) {
    if constexpr (is_float<Number>) return once + repeated * Number(times);
    else return Number(u64(once) + u64(repeated) * times);
  }

  Barrier barrier_;
  Value last_;
};

}  // namespace bl::harness
