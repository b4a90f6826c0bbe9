// Stands in for examples/smooth.cuh: the same signature, around bare rounds of each barrier.
// It leaves the latencies per round in x[0] and x[1], each a median over states at many addresses.
#include "allreduce/tuned.cuh"
#include "grid/tuned.cuh"
#include "host/state_of.cuh"

constexpr int places = 21, rounds = 512;

template <class Barrier> struct AtManyPlaces : Barrier {
  struct Place { typename Barrier::State state; char gap[37 * 256]; };
  struct State { Place at[places]; };
};
using Grid = AtManyPlaces<bl::grid::Tuned>;
using Sum = AtManyPlaces<bl::allreduce::Tuned<float>>;

template <class Barrier, class Round>
__device__ float median_ns(typename AtManyPlaces<Barrier>::State* state, Round round) {
  __shared__ float times[places];
  for (int place = 0; place < places; ++place) {
    Barrier barrier(&state->at[place].state);
    bl::u64 start;
#pragma unroll 1
    for (int count = rounds / 4; count <= rounds; count *= 4) {  // a warm-up, then the timed pass
      start = bl::nanoseconds();
      for (int i = 0; i < count; ++i) round(barrier);
    }
    if (threadIdx.x == 0) times[place] = float(bl::nanoseconds() - start) / rounds;
  }
  __syncthreads();
  float median = 0;
  for (float time : times) {
    int below = 0;
    for (float other : times) below += other < time;
    if (below <= places / 2) median = fmaxf(median, time);
  }
  return median;
}

extern "C" __global__ void smooth(float* x, int, bl::StateOf<Grid> g, bl::StateOf<Sum> s) {
  float last = 1;
  const float grid_ns =
      median_ns<bl::grid::Tuned>(g.state, [](bl::grid::Tuned& grid) { grid.sync(); });
  const float sum_ns = median_ns<bl::allreduce::Tuned<float>>(
      s.state, [&](bl::allreduce::Tuned<float>& sum) { last = sum.reduce(last == 0 ? 2 : 1); });
  if (blockIdx.x == 0 && threadIdx.x == 0) x[0] = grid_ns, x[1] = last == 0 ? 0 : sum_ns;
}
