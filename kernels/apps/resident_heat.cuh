// The heat equation with the field in registers. A step is first taken as if the rows above and
// below were zero, while they travel; being linear, it then needs only their share added.
#pragma once

#include "strip.cuh"

namespace bl::apps {

template <class Way, class T, int rows, int columns> struct ResidentHeat {
  using State = typename Strip<Way, T, rows, columns>::State;
  using Values = Patch<T, rows, columns>;

  BL_DEVICE static void run(const Problem& problem, u32) {
    Strip<Way, T, rows, columns> strip(static_cast<State*>(problem.state), problem);
    Values u = Values::read(problem.input, strip.corner, problem.pitch), halo;
    const auto work = [&] {
      BL_EACH(j, 0, columns) u(-1, j) = u(rows, j) = 0;
      u = u.plus(-diffusion<T>, u.stencil());
    };
    for (u32 step = 0; step < problem.steps; ++step) {
      strip.send(u);
      strip.share_sides(u, step);
      if constexpr (Way::orders_memory) {  // by grid.sync, which is split round the work
        typename Way::Grid grid(nullptr);
        grid.arrive(), work(), grid.wait(), strip.exchange.flip_after_sync();
      } else {
        work(), strip.exchange.flip();
      }
      strip.receive(halo);
      BL_EACH(j, 0, columns) {
        u(0, j) += diffusion<T> * halo(-1, j);
        u(rows - 1, j) += diffusion<T> * halo(rows, j);
      }
    }
    u.write(problem.output, strip.corner, problem.pitch);
  }
};

}  // namespace bl::apps
