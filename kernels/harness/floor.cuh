// What no barrier can beat: one signal between two SMs, and one fence.
#pragma once

#include "../platform/platform.cuh"

namespace bl::harness {

// `stamps` gets the time before and after each of `samples` batches; the first batch warms up.
template <class Step> BL_DEVICE void time_batches(u64* stamps, u32 samples, u32 steps, Step step) {
  for (u32 sample = 0, count = 0; sample <= samples; ++sample) {
#pragma unroll 4
    for (u32 i = 0; i < steps; ++i) step(++count);
    if (block_rank() == 0 && thread_rank() == 0) stamps[sample] = nanoseconds();
  }
}

template <class Fence>
BL_DEVICE void time_fence(u64* stamps, u32 samples, u32 steps, u32* word, Fence fence) {
  if (word == nullptr) time_batches(stamps, samples, steps, [&](u32) { fence(); });
  else
    time_batches(stamps, samples, steps,
                 [&](u32 count) { store<Scope::device>(word, count), fence(); });
}

}  // namespace bl::harness

#define BL_FLOOR(name, ...)                                                        \
  extern "C" __global__ void name(bl::u64* stamps, bl::u32 samples, bl::u32 steps, \
                                  bl::u32* word, ##__VA_ARGS__)

// Block 0 and block `peer`, of one warp each, bounce a count. A step is two signals.
BL_FLOOR(signal, bl::u32 peer) {
  using namespace bl;
  if (block_rank() != 0 && block_rank() != peer) return;
  const bool serves = block_rank() == 0;
  u32 *mine = word + (serves ? 0 : 32), *theirs = word + (serves ? 32 : 0);
  harness::time_batches(stamps, samples, steps, [&](u32 count) {
    if (serves) store<Scope::device>(theirs, count);
    warp_wait_until<Scope::device>(mine, Equals{}, count);
    if (!serves) store<Scope::device>(theirs, count);
  });
}

// Each atomic's address waits for the one before, so a step is one round trip to the word's home.
BL_FLOOR(atomic) {
  bl::harness::time_batches(stamps, samples, steps, [&](bl::u32) {
    word += bl::fetch_add<bl::Scope::device>(word + bl::thread_rank(), 0);
  });
}

#define BL_FENCE(name, ...)                                                           \
  BL_FLOOR(name) {                                                                    \
    bl::harness::time_fence(stamps, samples, steps, word, [] { bl::__VA_ARGS__(); }); \
  }
#define BL_FENCES(scope)                                                              \
  BL_FENCE(fence_acquire_##scope, fence<bl::Scope::scope, bl::Order::acquire>) \
  BL_FENCE(fence_release_##scope, fence<bl::Scope::scope, bl::Order::release>) \
  BL_FENCE(fence_sc_##scope, fence_sc<bl::Scope::scope>)

BL_FENCES(block)
BL_FENCES(device)
BL_FENCES(system)
#if __CUDA_ARCH__ >= 900
BL_FENCES(cluster)
#endif
