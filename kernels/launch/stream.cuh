// summary: The end of one kernel and the start of the next, in one stream.
// type: bl::launch::Stream
// orders: all memory
// backends: cuda hip
// min_arch: sm_75
// participants: 1..65535
// launch: stream
#pragma once

#include "../platform/platform.cuh"

namespace bl::launch {

// The stream does all the work, so a step has nothing to do at its start.
struct Stream {
  BL_DEVICE static void begin_step() {}
};

}  // namespace bl::launch
