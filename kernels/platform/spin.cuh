// A busy wait for a deadline on the clock of `cycles`. For a duration, `spin_for` is finer on RDNA.
#pragma once

namespace bl {

// The deadline must be less than 2^31 cycles away.
BL_DEVICE void spin_until(u32 cycle) {
  while (i32(cycles() - cycle) < 0) {}
}

}  // namespace bl
