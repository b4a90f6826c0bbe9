// The solvers as a graph of kernels, one for each pass.
#pragma once

#include "../../platform/arithmetic.cuh"
#include "passes.cuh"

namespace bl::apps {

template <class Way> BL_DEVICE void begin_step(const Problem& problem, u32 kernel) {
  // Reading both ends of the parameters here takes their cache misses off the critical path.
  if (problem.state == nullptr || kernel > 2 * problem.steps) trap();
  Way::start();
  Way::wait();
}

template <class Way, class T, int rows, int columns> struct ChainedHeat {
  struct State {};

  BL_DEVICE static void run(const Problem& problem, u32 kernel) {
    begin_step<Way>(problem, kernel);
    Passes<T, rows, columns>{problem}.heat(kernel);
  }
};

// A kernel leaves one partial sum per block. In the next, every warp adds them up in a fixed order.
template <class Way, class T, int rows, int columns> struct ChainedCg {
  static constexpr u32 max_blocks = 8192, batch = 128;
  // What kernel k left, and what it made of its predecessor's, are at k % 4. Unused partials are 0.
  struct State { double partials[4][max_blocks]; T totals[4]; };

  BL_DEVICE static void run(const Problem& problem, u32 kernel) {
    State& state = *static_cast<State*>(problem.state);
    const Passes<T, rows, columns> passes{problem};
    const auto last_total = [&] {
      const T sum = T(total(state.partials[(kernel - 1) % 4]));
      if (blockIdx.x == 0 && threadIdx.x == 0) state.totals[kernel % 4] = sum;
      return sum;
    };
    const auto beta = [&] {
      const T last_rr = kernel == 1 ? 1 : state.totals[(kernel - 2) % 4];
      return last_total() / last_rr;
    };
    const auto alpha = [&] {
      const T rr = state.totals[(kernel - 1) % 4];
      return rr / last_total();
    };
    begin_step<Way>(problem, kernel);
    const u32 step = (kernel - 1) / 2;
    T share;
    if (kernel == 0) share = passes.start();
    else if (kernel % 2 == 1) share = passes.turn_direction(step, beta);
    else share = passes.advance(step, alpha);
    leave(share, state.partials[kernel % 4][blockIdx.x]);
  }

 private:
  BL_DEVICE static double total(const double* partials) {
    const double* mine = partials + threadIdx.x % 32;
    const auto four = [&](u32 i) {
      return (mine[i] + mine[i + 32]) + (mine[i + 64] + mine[i + 96]);
    };
    double sum = four(0);
#pragma unroll 1
    for (u32 first = batch; first < gridDim.x; first += batch) sum += four(first);
    return warp_fold(sum, Plus{});
  }

  BL_DEVICE static void leave(T share, double& partial) {
    __shared__ double of_warp[32];
    const double folded = warp_fold(double(share), Plus{});
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = folded;
    sync_block();
    if (threadIdx.x >= 32) return;
    const double sum = warp_fold(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0, Plus{});
    if (threadIdx.x == 0) partial = sum;
  }
};

}  // namespace bl::apps
