// The rival whose blocks meet at kernel boundaries: a graph, with dependent launch from sm_90.
#pragma once

#include "../../platform/dependent_launch.cuh"

namespace bl::apps {

// Where a kernel lets the next one start. Which is fastest depends on the grid.
enum class Trigger { at_start, after_wait, at_exit, none };

template <Trigger trigger> struct OnGraph {
  BL_DEVICE static void start() {
    if constexpr (trigger == Trigger::at_start) launch_dependents();
  }

  // Returns when the writes of the kernel before are visible.
  BL_DEVICE static void wait() {
    if constexpr (trigger != Trigger::none) wait_for_prior_grid();
    if constexpr (trigger == Trigger::after_wait) launch_dependents();
  }
};

}  // namespace bl::apps
