// What checked rounds pass: noise, and the patterns that a protocol might take for its own signals.
#pragma once

#include "trial.cuh"

namespace bl::harness {

BL_DEVICE u64 awkward_bits(u32 block, u32 round, u32 item) {
  const u32 noise = mix(block, round, item);
  if (noise % 8 == 0) return 0;
  if (noise % 8 == 1) return (round + 1) * 0x100000001ull;
  if (noise % 8 == 2) return ~0ull;
  return u64(mix(noise)) << 32 | noise;
}

}  // namespace bl::harness
