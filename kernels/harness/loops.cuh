// The checking and timing loops, written once over any trial.
#pragma once

#include "trial.cuh"

namespace bl::harness {

template <class T> BL_DEVICE void check_loop(const Run& run, const typename T::Axes& axes) {
  T trial(run, axes);
  for (u32 i = 0; i < run.rounds; ++i) trial.template round<Mode::checked>(run.first_round + i);
  trial.finish();
}

// Aims the neighbouring traffic at the line below the state, and starts concurrent grids together.
BL_DEVICE void join_surroundings(const Run& run) {
  if (run.surroundings == nullptr) return;
  store<Scope::device>(&run.surroundings->traffic_target, reinterpret_cast<u64>(run.state) - 128);
  const u32 started = fetch_add<Scope::device>(&run.surroundings->grids_started, 1);
  const u32 all_started = (started / run.grids + 1) * run.grids;
  wait_until<Scope::device>(&run.surroundings->grids_started, Reached{}, all_started);
}

BL_DEVICE u64 traffic_done(const Run& run) {
  return run.surroundings ? load<Scope::device>(&run.surroundings->traffic_done) : 0;
}

// Runs a warm-up pass and then the timed pass through the same code. Readings go straight to
// memory: held in registers, they would lower the occupancy of the kernel being timed.
template <class T, Mode mode> BL_DEVICE void time_loop(const Run& run, const typename T::Axes& axes) {
  const u32 before_setup = cycles();
  T trial(run, axes);
  if (trial.is_timer()) {
    run.sample->setup_cycles = cycles() - before_setup;
    join_surroundings(run);
  }
  u32 round = run.first_round;
#pragma unroll 1
  for (u32 rounds = run.rounds / 4;; rounds = run.rounds) {
    if (trial.is_timer()) {
      run.sample->start_traffic = traffic_done(run);
      run.sample->start_ns = nanoseconds();
      run.sample->start_cycles = cycles();
    }
    for (const u32 end = round + rounds; round != end; ++round) trial.template round<mode>(round);
    if (rounds == run.rounds) break;
  }
  if (trial.is_timer()) {
    run.sample->end_cycles = cycles();
    run.sample->end_ns = nanoseconds();
    run.sample->end_traffic = traffic_done(run);
  }
  trial.finish();
}

constexpr u32 tail_rounds = 1024;

// Keeps the clock reading at the end of each round, for at most `tail_rounds`. They wait in
// shared memory, because a release fence would have to wait for a global store.
template <class T, Mode mode> BL_DEVICE void tail_loop(const Run& run, const typename T::Axes& axes) {
  struct Readings { u32 cycles[tail_rounds]; };
  Readings& readings = block_shared<Readings>();
  T trial(run, axes);
  const bool is_timer = trial.is_timer();
  if (is_timer) join_surroundings(run);
  for (u32 i = 0; i < run.rounds; ++i) {
    trial.template round<mode>(run.first_round + i);
    if (is_timer) readings.cycles[i] = cycles();
  }
  if (is_timer)
    for (u32 i = 0; i < run.rounds; ++i) run.round_ends[i] = readings.cycles[i];
  trial.finish();
}

}  // namespace bl::harness
