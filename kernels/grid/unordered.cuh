// summary: Meets as grid/tuned does, with no fences: it says when, and nothing about data.
// type: bl::grid::Unordered
// orders: nothing
// backends: cuda hip host
// min_arch: sm_75
// participants: 1..65535
#pragma once

#include "tuned.cuh"

namespace bl::grid {

using Unordered = Meeting<false>;

}  // namespace bl::grid
