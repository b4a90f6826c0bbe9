// What the timer thread does. Its readings go straight to memory: held in registers, they would
// lower the occupancy of the kernel being timed.
#pragma once

#include "run.cuh"

namespace bl::harness {

// Aims the neighbouring traffic at the line below the state.
BL_DEVICE void aim_traffic(const Run& run) {
  if (run.traffic == nullptr) return;
  store<Scope::device>(&run.traffic->target_line, reinterpret_cast<u64>(run.state) - 128);
}

BL_DEVICE u64 traffic_done(const Run& run) {
  return run.traffic ? load<Scope::device>(&run.traffic->done) : 0;
}

BL_DEVICE void read_clocks_at_start(const Run& run) {
  run.sample->start_traffic = traffic_done(run);
  run.sample->start_ns = nanoseconds();
  run.sample->start_cycles = cycles();
}

BL_DEVICE void read_clocks_at_end(const Run& run) {
  run.sample->end_cycles = cycles();
  run.sample->end_ns = nanoseconds();
  run.sample->end_traffic = traffic_done(run);
}

// In a chain of launches, the host gives each clocked one a Sample of its own.
BL_DEVICE void mark_launch(const Run& run) {
  if (block_rank() != 0 || thread_rank() != 0) return;
  read_clocks_at_end(run);
  aim_traffic(run);
}

}  // namespace bl::harness
