// The GPU entry points of every family whose rounds are a loop inside one kernel.
#pragma once

#include "entry.cuh"
#include "loops.cuh"

namespace bl::harness {

BL_ENTRY(bl_check) { check_loop<Subject>(run, axes); }

#ifdef BL_INJECT
BL_MINIMAL_ENTRY {}
#else
BL_MINIMAL_ENTRY { run_rounds<Subject, Mode::bare>(run, axes); }

#if BL_WHOLE_LAUNCH
BL_ENTRY(bl_step) { run_rounds<Subject, Mode::loaded>(run, axes); }
BL_ENTRY(bl_clocked_step) {
  mark_launch(run);
  run_rounds<Subject, Mode::loaded>(run, axes);
}
#else
BL_ENTRY(bl_time) { time_loop<Subject>(run, axes); }
BL_ENTRY(bl_tail) { tail_loop<Subject>(run, axes); }
#endif
#endif

}  // namespace bl::harness
