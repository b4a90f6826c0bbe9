// The entry point of an application. `kernel` is its place in a graph, and 0 in a persistent one.
#pragma once

#include "../platform/platform.cuh"

namespace bl::apps {
template <class Problem> __device__ Problem problem_of(void (*run)(const Problem&, u32));
}

#define BL_APPLICATION(name, attributes, ...)                                  \
  __device__ bl::u64 name##_state_bytes = sizeof(__VA_ARGS__::State);          \
  extern "C" __global__ void attributes name(                                  \
      const decltype(problem_of(__VA_ARGS__::run)) problem, bl::u32 kernel) {  \
    __VA_ARGS__::run(problem, kernel);                                         \
  }

using namespace bl::apps;
