// The blocks of one GPU as PEs: a protocol's own cost, with no interconnect.
#pragma once

#include "stores.cuh"

namespace bl::transport {

// Block b's symmetric memory is element b of an array of `heap_bytes` elements.
class BlockMap {
 public:
  BL_DEVICE explicit BlockMap(u32 heap_bytes) : heap_bytes_(heap_bytes) {}

  BL_DEVICE u32 pe() const { return block_rank(); }
  BL_DEVICE u32 pes() const { return grid_blocks(); }
  BL_DEVICE i64 offset(u32 peer) const { return i64(i32(peer - pe())) * i32(heap_bytes_); }

 private:
  u32 heap_bytes_;
};

using Blocks = Stores<BlockMap>;

}  // namespace bl::transport
