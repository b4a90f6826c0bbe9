// The heat equation with the field in registers: one exchange per step. Each way has the order of
// work and waiting that is quickest for it.
#pragma once

#include "strip.cuh"

namespace bl::apps {

template <class Way, class T, int rows, int columns> struct ResidentHeat {
  using State = typename Strip<Way, T, rows, columns>::State;
  using Values = Patch<T, rows, columns>;

  BL_DEVICE static void run(const Problem& problem, u32) {
    Strip<Way, T, rows, columns> strip(static_cast<State*>(problem.state), problem);
    Values u = Values::read(problem.input, strip.corner, problem.pitch);
    const auto advance = [&](u32 step) {
      strip.send(u);
      strip.share_columns(u, step);
      strip.exchange.flip();
      if constexpr (Way::orders_memory) {  // the flip was a grid.sync, so every row is there
        strip.receive(u, strip.peek());
        u = u.plus(-diffusion<T>, u.stencil());
      } else {
        // While the rows travel, step as if they were zero. The step is linear: add their share.
        BL_EACH(j, 0, columns) u(-1, j) = u(rows, j) = 0;
        u = u.plus(-diffusion<T>, u.stencil());
        strip.receive(u);
        BL_EACH(j, 0, columns) {
          u(0, j) += diffusion<T> * u(-1, j);
          u(rows - 1, j) += diffusion<T> * u(rows, j);
        }
      }
    };
    advance(0);  // The exchange starts up here, so that the loop need not test for its first round.
    for (u32 step = 1; step < problem.steps; ++step) advance(step);
    u.write(problem.output, strip.corner, problem.pitch);
  }
};

}  // namespace bl::apps
