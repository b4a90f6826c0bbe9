// What the timer thread does. Its readings go straight to memory: held in registers, they would
// lower the occupancy of the kernel being timed.
#pragma once

#include "run.cuh"

namespace bl::harness {

// Aims the neighbouring traffic at the line below the state.
BL_DEVICE void join_surroundings(const Run& run) {
  if (run.surroundings == nullptr) return;
  store<Scope::device>(&run.surroundings->traffic_target, reinterpret_cast<u64>(run.state) - 128);
}

BL_DEVICE u64 traffic_done(const Run& run) {
  return run.surroundings ? load<Scope::device>(&run.surroundings->traffic_done) : 0;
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

}  // namespace bl::harness
