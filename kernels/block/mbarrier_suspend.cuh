// summary: The mbarrier, waiting with try_wait and a suspend-time hint.
// type: bl::block::Suspend
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 1..1024
// tunables: suspend_ns=100000
#pragma once

#include "mbarrier.cuh"

namespace bl::block {

// The hint is an upper limit: the end of the phase wakes the thread.
template <u32 suspend_ns> struct BySuspending {
  BL_DEVICE static void wait(Mbarrier& barrier, u32 parity) { barrier.wait(parity, suspend_ns); }
};

template <u32 suspend_ns = 100000> using Suspend = Phased<Mbarrier, BySuspending<suspend_ns>>;

}  // namespace bl::block
