// A busy wait on a GPU's own clock, far finer than sleep_ns.
#pragma once

namespace bl {

BL_DEVICE void spin_until(u32 cycle) {
  while (i32(cycles() - cycle) < 0) {}
}

}  // namespace bl
