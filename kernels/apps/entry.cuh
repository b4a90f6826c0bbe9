// The entry point of an application. `kernel` is its place in a graph, and 0 in a persistent one.
#pragma once

#include "resident_cg.cuh"
#include "resident_heat.cuh"
#include "streamed.cuh"

#define BL_APPLICATION(name, bounds, ...)                                            \
  __device__ bl::u64 name##_state_bytes = sizeof(__VA_ARGS__::State);                \
  extern "C" __global__ void bounds name(const Problem problem, bl::u32 kernel) {    \
    __VA_ARGS__::run(problem, kernel);                                               \
  }

using namespace bl::apps;
