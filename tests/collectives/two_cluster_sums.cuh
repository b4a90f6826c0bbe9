// summary: A minimum and a maximum that are live at once, and take turns. Both must be right.
// family: cluster_allreduce
// type: TwoAtOnce
// orders: its own payload
// min_arch: sm_90
// participants: 2..16
#include "cluster_allreduce/tuned.cuh"

struct TwoAtOnce {
  using Least = bl::cluster_allreduce::Tuned<float, bl::minimum>;
  using Most = bl::cluster_allreduce::Tuned<float, bl::maximum>;
  using Value = float;
  static constexpr bl::Operation operation = bl::maximum;
  struct State { Least::State least; Most::State most; };

  BL_DEVICE explicit TwoAtOnce(State* state) : least(&state->least), most(&state->most) {}
  BL_DEVICE float reduce(float mine) {
    const float mirrored = -least.reduce(-mine);
    return most.reduce(mine) == mirrored ? mirrored : -1;
  }

  Least least;
  Most most;
};
