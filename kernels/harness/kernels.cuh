// The GPU entry points of every family whose rounds are a loop inside one kernel.
#pragma once

#include "entry.cuh"
#include "loops.cuh"

BL_ENTRY(bl_check) { bl::harness::check_loop<Subject>(run, axes); }

#ifndef BL_INJECT
BL_ENTRY(bl_time) { bl::harness::time_loop<Subject, mode>(run, axes); }
BL_ENTRY(bl_tail) { bl::harness::tail_loop<Subject, mode>(run, axes); }
#endif
