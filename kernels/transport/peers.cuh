// The GPUs of one node as PEs, their memory mapped into each other by IPC or peer access.
#pragma once

#include "stores.cuh"

namespace bl::transport {

// `offsets[p]` is where PE p's symmetric memory is mapped here, less where this PE's own is.
// Keep the table in constant memory: a put reads it after the release fence.
class PeerMap {
 public:
  BL_DEVICE PeerMap(u32 pe, u32 pes, const i64* offsets) : pe_(pe), pes_(pes), offsets_(offsets) {}

  BL_DEVICE u32 pe() const { return pe_; }
  BL_DEVICE u32 pes() const { return pes_; }
  BL_DEVICE i64 offset(u32 peer) const { return offsets_[peer]; }

 private:
  u32 pe_, pes_;
  const i64* offsets_;
};

using Peers = Stores<PeerMap>;

}  // namespace bl::transport
