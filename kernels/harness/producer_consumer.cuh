// The C++ twin of the Python kernel in experiments/producer_consumer/kernel.py, line for line.
#pragma once

#include "../support/mbarrier.cuh"
#include "../support/named_barrier.cuh"

extern "C" __global__ void pass_rows(bl::u64* totals, bl::u32 items) {
  using namespace bl;
  constexpr u32 stages = 2;
  __shared__ Mbarrier full[stages], empty[stages];
  __shared__ u32 rows[stages][32];
  const u32 thread = threadIdx.x, lane = thread % 32;
  if (thread < stages) {
    full[thread].init(constant<32>);
    empty[thread].init(constant<32>);
  }
  NamedBarrier(UserId(constant<0>), constant<64>).sync();

  const u64 start = nanoseconds();
  u64 total = 0;
  if (thread < 32) {
    for (u32 lap = 0; lap < items / stages; ++lap)
      for (u32 stage = 0; stage < stages; ++stage) {
        empty[stage].wait(lap + 1);  // the first lap passes at once
        rows[stage][lane] = lap + lane;
        full[stage].arrive();
      }
  } else {
    for (u32 lap = 0; lap < items / stages; ++lap)
      for (u32 stage = 0; stage < stages; ++stage) {
        full[stage].wait(lap);
        total += rows[stage][31 - lane];
        empty[stage].arrive();
      }
    totals[lane] = total;
    totals[32 + lane] = nanoseconds() - start;
  }
}
