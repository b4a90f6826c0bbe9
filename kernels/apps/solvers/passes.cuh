// The solvers as passes over fields in global memory, for a persistent kernel or a graph.
#pragma once

#include "patch.cuh"

namespace bl::apps {

// A pass may read what any thread wrote in the pass before. Each thread must have a patch.
// `factor` is called once, while the first patch is on its way from memory.
template <class T, int rows, int columns> struct Passes {
  using Values = Patch<T, rows, columns>;
  const Problem& problem;

  BL_DEVICE void heat(u32 step) const {
    const void* from = step == 0 ? problem.input : turn(step + 1);
    void* to = step + 1 == problem.steps ? problem.output : turn(step);
    over_patches([] { return diffusion<T>; }, [&](u32 at, auto factor) {
      const Values u = read(from, at);
      u.plus(-factor(), u.stencil()).write(to, at, problem.pitch);
      return T(0);
    });
  }

  // x = 0, r = b and the old p = 0. Gives this thread's share of r.r.
  BL_DEVICE T start() const {
    return over_patches([] { return T(0); }, [&](u32 at, auto) {
      const Values r = read(problem.input, at);
      r.write(problem.residual, at, problem.pitch);
      Values{}.write(problem.output, at, problem.pitch), Values{}.write(turn(1), at, problem.pitch);
      return r.dot(r);
    });
  }

  // p = r + beta p, with the halo computed and not waited for. Gives a share of p.Ap.
  template <class Beta> BL_DEVICE T turn_direction(u32 step, Beta beta) const {
    return over_patches(beta, [&](u32 at, auto factor) {
      const Values r = read(problem.residual, at), old = read(turn(step + 1), at);
      const Values p = r.plus(factor(), old);
      p.write(turn(step), at, problem.pitch);
      return p.dot(p.stencil());
    });
  }

  // x += alpha p and r -= alpha Ap, giving a share of r.r. Computing Ap again beats storing it.
  template <class Alpha> BL_DEVICE T advance(u32 step, Alpha alpha) const {
    return over_patches(alpha, [&](u32 at, auto factor) {
      const Values p = read(turn(step), at), x = read(problem.output, at),
                   old = read(problem.residual, at);
      const T length = factor();
      const Values r = old.plus(-length, p.stencil());
      x.plus(length, p).write(problem.output, at, problem.pitch);
      r.write(problem.residual, at, problem.pitch);
      return r.dot(r);
    });
  }

 private:
  BL_DEVICE void* turn(u32 step) const { return step % 2 ? problem.odd : problem.even; }
  BL_DEVICE Values read(const void* field, u32 at) const {
    return Values::read(field, at, problem.pitch);
  }

  // The side is a power of two.
  template <class Factor, class Work> BL_DEVICE T over_patches(Factor factor, Work work) const {
    const u32 across = problem.side / columns, shift = __ffs(across) - 1,
              threads = gridDim.x * blockDim.x;
    const auto corner = [&](u32 n) {
      return (n >> shift) * rows * problem.pitch + (n & across - 1) * columns;
    };
    u32 patch = blockIdx.x * blockDim.x + threadIdx.x;
    T known;
    T sum = work(corner(patch), [&] { return known = factor(); });
#pragma unroll 1
    while ((patch += threads) < problem.side / rows * across)
      sum += work(corner(patch), [&] { return known; });
    return sum;
  }
};

}  // namespace bl::apps
