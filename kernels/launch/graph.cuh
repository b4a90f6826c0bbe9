// summary: A kernel boundary inside a CUDA graph.
// type: bl::launch::Stream
// orders: all memory
// backends: cuda
// min_arch: sm_75
// participants: 1..65535
// launch: graph
#pragma once

// The kernel is the same as in a stream; only the way it is launched differs.
#include "stream.cuh"
