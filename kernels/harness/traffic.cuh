// Background traffic: one block per SM, running until the host says stop.
#pragma once

#include "run.cuh"

namespace bl::harness {

enum Traffic : u32 { dram_read = 1, dram_write, atomics };

// Adds what it did to `done`: bytes, or atomics. `buffer` is several times the L2.
BL_DEVICE void make_traffic(TrafficControl* control, u32 kind, uint4* buffer, u32 vectors) {
  constexpr u32 batch = 16;
  const u32 stride = grid_blocks() * block_threads();
  const u64 give_up = nanoseconds() + u64(BL_TIMEOUT_MS) * 10'000'000;
  u32 index = block_rank() * block_threads() + thread_rank(), sink = 0;
  if (kind == atomics && thread_rank() != 0) return;
  while (load<Scope::device>(&control->stop) == 0 && nanoseconds() < give_up) {
    if (kind == atomics) {
      u32* line = reinterpret_cast<u32*>(load<Scope::device>(&control->target_line));
#pragma unroll
      for (u32 i = 0; i < batch; ++i) sink += fetch_add<Scope::device>(line, 1);
    } else {
      for (u32 repeat = 0; repeat < 4; ++repeat) {
        if (index + batch * stride > vectors) index %= stride;
#pragma unroll
        for (u32 i = 0; i < batch; ++i, index += stride) {
          if (kind == dram_read) sink += buffer[index].x;
          else buffer[index] = {index, i, repeat, sink};
        }
      }
    }
    const u32 done = kind == atomics ? batch : 4 * batch * block_threads() * sizeof(uint4);
    if (thread_rank() == 0) add<Scope::device>(&control->done, done);
  }
  buffer[index % stride].y = sink;
}

}  // namespace bl::harness

extern "C" __global__ void __launch_bounds__(256, 8)
    bl_traffic(bl::harness::TrafficControl* control, bl::u32 kind, uint4* buffer, bl::u32 vectors) {
  bl::harness::make_traffic(control, kind, buffer, vectors);
}
