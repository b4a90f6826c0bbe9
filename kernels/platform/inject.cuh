// What the GPU checker adds under BL_INJECT. Both hooks are empty in every other build.
#pragma once

#ifdef BL_INJECT
// For each block, what its latest long wait awaited and saw, and when.
__device__ bl::u64 bl_long_waits[8192][3];
#endif

namespace bl {

// Called before each load, store, atomic and fence. Stalls are mostly short, and now and then long
// enough for the other participants to run a whole round ahead.
BL_DEVICE void inject_delay() {
#ifdef BL_INJECT
  const u32 warp = thread_rank() / warp_size();
  u32 noise = (cycles() + block_rank() * 977 + warp * 131) * 0x9e3779b1u;
  noise = (noise ^ noise >> 15) * 0x85ebca6bu;
  if (noise >> 28 != 0) return;
  const bool is_long = (noise >> 16 & 0xfff) % (4 * grid_blocks()) == 0;
  sleep_ns(noise >> 1 & (is_long ? 16383 : 1023));
#endif
}

BL_DEVICE void note_failed_poll([[maybe_unused]] u64 awaited, [[maybe_unused]] u64 seen,
                                [[maybe_unused]] u32 failures) {
#ifdef BL_INJECT
  if (failures % 16384 != 0) return;
  volatile u64* record = bl_long_waits[block_rank() % 8192];
  record[0] = awaited;
  record[1] = seen;
  record[2] = nanoseconds();
#endif
}

}  // namespace bl

// Headers in plain CUDA get their delays by a change of name. A volatile access has no name to
// change, so these stall both before and after.
#ifdef BL_INJECT
namespace bl {
struct DelayAround {
  BL_DEVICE DelayAround() { inject_delay(); }
  BL_DEVICE ~DelayAround() { inject_delay(); }
};
}  // namespace bl

#define BL_DELAYED(name)                                                                   \
  template <class... Arguments> BL_DEVICE auto bl_delayed_##name(Arguments... arguments) { \
    bl::DelayAround delay;                                                                 \
    return name(arguments...);                                                             \
  }
BL_DELAYED(atomicAdd)
BL_DELAYED(atomicSub)
BL_DELAYED(atomicExch)
BL_DELAYED(atomicMax)
BL_DELAYED(atomicInc)
BL_DELAYED(atomicDec)
BL_DELAYED(atomicAnd)
BL_DELAYED(atomicOr)
BL_DELAYED(atomicXor)
BL_DELAYED(atomicCAS)
BL_DELAYED(__threadfence)
BL_DELAYED(__threadfence_block)
BL_DELAYED(__threadfence_system)
#undef BL_DELAYED

#define atomicAdd bl_delayed_atomicAdd
#define atomicSub bl_delayed_atomicSub
#define atomicExch bl_delayed_atomicExch
#define atomicMax bl_delayed_atomicMax
#define atomicInc bl_delayed_atomicInc
#define atomicDec bl_delayed_atomicDec
#define atomicAnd bl_delayed_atomicAnd
#define atomicOr bl_delayed_atomicOr
#define atomicXor bl_delayed_atomicXor
#define atomicCAS bl_delayed_atomicCAS
#define __threadfence bl_delayed___threadfence
#define __threadfence_block bl_delayed___threadfence_block
#define __threadfence_system bl_delayed___threadfence_system
#endif
