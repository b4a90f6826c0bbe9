// Persistent kernels for fields that do not fit in registers.
#pragma once

#include "passes.cuh"

namespace bl::apps {

template <class Way, class T, int rows, int columns> struct StreamedHeat {
  using State = typename Way::Grid::State;

  BL_DEVICE static void run(const Problem& problem, u32) {
    typename Way::Grid grid(static_cast<State*>(problem.state));
    for (u32 step = 0; step < problem.steps; ++step) {
      Passes<T, rows, columns>{problem}.heat(step);
      grid.sync();
    }
  }
};

template <class Way, class T, int rows, int columns> struct StreamedCg {
  using Sum = typename Way::template Sum<T>;
  struct State {
    typename Sum::State sum;
    typename Way::Grid::State grid;
  };

  BL_DEVICE static void run(const Problem& problem, u32) {
    State& state = *static_cast<State*>(problem.state);
    typename Way::Grid grid(&state.grid);
    Sum sum(&state.sum);
    const auto end_pass = [&](T share) {
      if constexpr (!Way::orders_memory) grid.arrive();
      const T total = sum.reduce(share);
      if constexpr (!Way::orders_memory) grid.wait();
      return total;
    };
    const Passes<T, rows, columns> passes{problem};
    T rr = end_pass(passes.start()), last_rr = rr;
    for (u32 step = 0; step < problem.steps; ++step) {
      const T pq = end_pass(passes.turn_direction(step, [&] { return rr / last_rr; }));
      last_rr = rr;
      rr = end_pass(passes.advance(step, [&] { return last_rr / pq; }));
    }
  }
};

}  // namespace bl::apps
