// Conjugate gradient for the Poisson problem with all vectors in registers. An iteration waits for
// its two sums and for nothing else: the neighbours' rows of q travel during the first, are fetched
// during the second, and give their rows of r and p by the same arithmetic that they use.
#pragma once

#include "strip.cuh"

namespace bl::apps {

template <class Way, class T, int rows, int columns> struct ResidentCg {
  using Sum = typename Way::template Sum<T>;
  using Values = Patch<T, rows, columns>;
  struct State {
    typename Sum::State sum;
    typename Strip<Way, T, rows, columns>::State strip;
  };

  BL_DEVICE static void run(const Problem& problem, u32) {
    State& state = *static_cast<State*>(problem.state);
    Strip<Way, T, rows, columns> strip(&state.strip, problem);
    Sum sum(&state.sum);
    Values x, r = Values::read(problem.input, strip.corner, problem.pitch), p = r;
    T rr = sum.reduce(r.dot(r));
    for (u32 step = 0; step < problem.steps; ++step) {
      strip.share_columns(p, step);
      Values q = p.stencil();
      strip.send(q);
      const T alpha = rr / sum.reduce(p.dot(q));
      if constexpr (Way::orders_memory) strip.exchange.flip_after_sync();
      else strip.exchange.flip();
      const auto peeks = strip.peek();
      const Values own_r = r.plus(-alpha, q);
      const T next_rr = sum.reduce(own_r.dot(own_r));
      strip.receive(q, peeks);
      r = r.plus(-alpha, q);  // now with its halo
      x = x.plus(alpha, p);
      p = r.plus(next_rr / rr, p);
      rr = next_rr;
    }
    x.write(problem.output, strip.corner, problem.pitch);
  }
};

}  // namespace bl::apps
