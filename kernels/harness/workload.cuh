// What a timed round holds besides the barrier. The lib fixes it at compile time, as the author of
// a plain loop would, so that a round contains no test or loop that its point does not need.
#pragma once

#include "../platform/platform.cuh"

#ifndef BL_PAYLOAD_BYTES
#define BL_PAYLOAD_BYTES 0
#define BL_PAYLOAD_THREADS 0
#define BL_SKEWED 0
#define BL_WORKS 0
#endif

namespace bl::harness::workload {

constexpr u32 payload_bytes = BL_PAYLOAD_BYTES;
// Threads per block. It is 0 where there is no payload, so that all block sizes share one kernel.
constexpr u32 threads = BL_PAYLOAD_THREADS;
constexpr bool skewed = BL_SKEWED;
constexpr bool works = BL_WORKS;

}  // namespace bl::harness::workload
