// The GPU entry points of the launch family. See kernels.cuh.
#pragma once

#include "entry.cuh"

namespace bl::harness {

BL_ENTRY(bl_check) { Subject(run).step<Mode::checked>(); }
BL_MINIMAL_ENTRY { Subject(run).step<Mode::bare>(); }
BL_ENTRY(bl_step) {
  assume_one_dimension();
  Subject(run).step<Mode::loaded>();
}
BL_ENTRY(bl_clocked_step) { Subject(run).step<Mode::loaded, true>(); }

}  // namespace bl::harness
