// The GPU entry points of the launch family. See kernels.cuh.
#pragma once

#include "entry.cuh"

BL_ENTRY(bl_check) { Subject(run).step<bl::harness::Mode::checked>(); }
BL_ENTRY(bl_time) { Subject(run).step<mode>(); }

// Holds the stream while the host queues a chain, so that the host's own pace is not timed.
extern "C" __global__ void bl_hold(const bl::u32* released) {
  bl::wait_until<bl::Scope::system>(released, bl::Differs{}, 0);
}
