// Holds a stream while the host queues work behind it, so that the host's own pace is not timed.
#pragma once

#include "../platform/platform.cuh"

extern "C" __global__ void bl_hold(const bl::u32* released) {
  bl::wait_until<bl::Scope::system>(released, bl::Differs{}, 0);
}
