// The checking and timing loops, written once over any trial.
#pragma once

#include "clocks.cuh"
#include "trial.cuh"

namespace bl::harness {

// A whole launch: set-up, the rounds and tear-down.
template <class T, Mode mode>
BL_DEVICE void run_rounds(const Run& run, const typename T::Axes& axes) {
  T trial(run, axes);
#pragma unroll 1
  for (u32 i = 0; i < run.rounds; ++i) trial.template round<mode>(run.first_round + i);
  trial.finish();
}

template <class T> BL_DEVICE void check_loop(const Run& run, const typename T::Axes& axes) {
  run_rounds<T, Mode::checked>(run, axes);
}

// Every contender is unrolled alike, whatever the compiler would choose for each.
template <class T> BL_DEVICE void timed_rounds(T& trial, u32 first, u32 end) {
  constexpr u32 unrolled = T::unrolled_rounds;
  if constexpr (T::has_roles) {
    trial.timed_rounds(first, end);
  } else {
#pragma unroll 1
    for (u32 batch = first / unrolled; batch != end / unrolled; ++batch) {
#pragma unroll
      for (u32 i = 0; i != unrolled; ++i) trial.template round<Mode::loaded>(batch * unrolled + i);
    }
  }
}

// Runs a warm-up pass and then the timed pass through the same code, on a fresh state. The rounds
// are a multiple of 32, so that each pass is a whole number of unrolled batches.
template <class T> BL_DEVICE void time_loop(const Run& run, const typename T::Axes& axes) {
  const u32 before_setup = cycles();
  T trial(run, axes);
  if (trial.is_timer()) {
    run.sample->setup_cycles = cycles() - before_setup;
    aim_traffic(run);
  }
  u32 round = 0;
#pragma unroll 1
  for (u32 rounds = run.rounds / 4;; rounds = run.rounds) {
    if (trial.is_timer()) read_clocks_at_start(run);
    timed_rounds(trial, round, round + rounds);
    round += rounds;
    if (rounds == run.rounds) break;
  }
  if (trial.is_timer()) read_clocks_at_end(run);
  trial.finish();
}

constexpr u32 tail_rounds = 1024;

// Keeps the clock reading at the end of each round, for at most `tail_rounds`. They wait in
// shared memory, because a release fence would have to wait for a global store.
template <class T> BL_DEVICE void tail_loop(const Run& run, const typename T::Axes& axes) {
  struct Readings { u32 cycles[tail_rounds]; };
  Readings& readings = block_shared<Readings>();
  T trial(run, axes);
  const bool is_timer = trial.is_timer();
  if (is_timer) aim_traffic(run);
  for (u32 i = 0; i < run.rounds; ++i) {
    trial.template round<Mode::loaded>(i);
    if (is_timer) readings.cycles[i] = cycles();
  }
  if (is_timer)
    for (u32 i = 0; i < run.rounds; ++i) run.round_ends[i] = readings.cycles[i];
  trial.finish();
}

}  // namespace bl::harness
