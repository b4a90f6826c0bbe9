// What users call, on top of any transport that combines partial results.
//
// A Transport<Partial, Combine, count, Threads, Blocks> has a State, `max_blocks`, a constructor
// from (State*, Threads, Blocks), `prepare()`, and `combine(Array<Partial, count>)`.
#pragma once

#include "encoding.cuh"
#include "exact_sum.cuh"
#include "participants.cuh"

namespace bl {

// A number is handled as an array of one.
template <class T> struct Elements {
  using Number = T;
  template <class Element> using Like = Element;
  static constexpr u32 count = 1;
  template <class Value> BL_DEVICE static Value& at(Value& value, u32) { return value; }
};

template <class T, u32 length> struct Elements<Array<T, length>> {
  static_assert(length >= 1 && length <= 32, "an array to be reduced has 1 to 32 elements");
  using Number = T;
  template <class Element> using Like = Array<Element, length>;
  static constexpr u32 count = length;
  template <class Value> BL_DEVICE static auto& at(Value& value, u32 i) { return value[i]; }
};

template <class Transport, class Threads, class Blocks> class ReductionBase {
 public:
  using State = typename Transport::State;
  static constexpr u32 max_blocks = Transport::max_blocks;
  static constexpr bool needs_whole_warps = true;

  BL_DEVICE explicit ReductionBase(State* state, Threads threads = {}, Blocks blocks = {})
      : transport_(state, threads, blocks), terms_(threads.size() * blocks.size()) {}

  // Optional, by every thread, once the previous kernel has ended. Starts the loads of the state
  // that the first round needs, so that other work can hide them.
  BL_DEVICE void prepare() { transport_.prepare(); }

 protected:
  Transport transport_;
  u32 terms_;
};

template <class T, Operation op> struct BuiltIn {
  using Number = typename Elements<T>::Number;
  static_assert(sizeof(Number) == 4 || sizeof(Number) == 8,
                "a built-in operation takes 32- or 64-bit numbers, or a bl::Array of them");
  static constexpr bool is_exact = op == exact_sum && is_float<Number>;
  using Partial = If<is_exact, exact::Partial, typename Encoding<Number, op>::Partial>;
  using Combine = If<is_exact, exact::Add, typename Encoding<Number, op>::Combine>;
  static constexpr u32 count = is_exact ? 1 : Elements<T>::count;

  template <template <class, class, u32, class, class> class Transport, class Threads, class Blocks>
  using Base = ReductionBase<Transport<Partial, Combine, count, Threads, Blocks>, Threads, Blocks>;
};

// A built-in operation on a number, or on each element of an Array.
template <class T, Operation op, template <class, class, u32, class, class> class Transport,
          class Threads = WholeBlock, class Blocks = WholeGrid>
class Reduction : public BuiltIn<T, op>::template Base<Transport, Threads, Blocks> {
  using Base = typename BuiltIn<T, op>::template Base<Transport, Threads, Blocks>;
  using Shape = Elements<T>;
  using Code = Encoding<typename Shape::Number, op>;

 public:
  using Value = typename Shape::template Like<typename Code::Value>;
  static constexpr Operation operation = op;

  BL_DEVICE explicit Reduction(typename Base::State* state, Threads threads = {},
                               Blocks blocks = {})
      : Base(state, threads, blocks) {}

  // Every thread gives one value, and every thread gets the same result.
  BL_DEVICE Value reduce(Value value) {
    if constexpr (BuiltIn<T, op>::is_exact) {
      const auto all_reduce = [&](exact::Partial mine) {
        return this->transport_.combine({{mine}})[0];
      };
#pragma unroll 1
      for (u32 i = 0; i < Shape::count; ++i)
        Shape::at(value, i) = exact::sum_of(Shape::at(value, i), this->terms_, all_reduce);
    } else {
      Array<typename Code::Partial, Shape::count> partials;
      for (u32 i = 0; i < Shape::count; ++i) partials[i] = Code::encode(Shape::at(value, i));
      partials = this->transport_.combine(partials);
      for (u32 i = 0; i < Shape::count; ++i) Shape::at(value, i) = Code::decode(partials[i]);
    }
    return value;
  }
};

// A user's own type and operator: `T Combine::operator()(T earlier, T later) const`. It must be
// associative. It need not be commutative, since values are combined in the order of their ranks.
template <class T, class Combine, template <class, class, u32, class, class> class Transport,
          class Threads = WholeBlock, class Blocks = WholeGrid>
class ReductionWith
    : public ReductionBase<Transport<T, Combine, 1, Threads, Blocks>, Threads, Blocks> {
  static_assert(__is_trivially_copyable(T) && __is_constructible(T) && sizeof(T) <= 64,
                "a value must be trivially copyable, default-constructible and at most 64 bytes");
  using Base = ReductionBase<Transport<T, Combine, 1, Threads, Blocks>, Threads, Blocks>;

 public:
  using Value = T;

  BL_DEVICE explicit ReductionWith(typename Base::State* state, Threads threads = {},
                                   Blocks blocks = {})
      : Base(state, threads, blocks) {}

  BL_DEVICE T reduce(T value) { return this->transport_.combine({{value}})[0]; }
};

}  // namespace bl
