// The producers push tiles, and the consumers read every word of each.
#pragma once

#include "common.cuh"

// Each block cycles through 512 KiB, which the L2 holds and the L1 does not.
PLAIN_LOOP() {
  constexpr unsigned source_bytes = 1 << 19, value = 0x9e3779b1;
  constexpr unsigned readers = bytes / 16 < 32 * count ? bytes / 16 : 32 * count;
  char* source = data + blockIdx.x * source_bytes;
  Tile<source_bytes, threads>::write(source, threadIdx.x, value);
  if constexpr (bl::sm >= 90) bl::chip::fence_async_proxy_global();
  Subject ring((Subject::State*)shared, count);
  if (__shfl_sync(~0u, threadIdx.x, 0) < 128) {
    for (unsigned tile = 0; tile < rounds; ++tile)
      ring.push((const bl::Vector*)(source + tile * bytes % source_bytes));
    ring.drain();
    return;
  }
  unsigned wrong = 0;
  for (unsigned tile = 0; tile < rounds; ++tile) {
    const char* front = (const char*)ring.front();
    if (readers == 32 * count || threadIdx.x - 128 < readers)
      wrong |= Tile<bytes, readers>::check(front, threadIdx.x - 128, value);
    ring.pop();
  }
  if (wrong) *errors = 1;
}
