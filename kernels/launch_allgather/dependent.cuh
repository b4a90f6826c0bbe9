// summary: An all-gather by kernel boundary: a kernel per round, in a graph with dependent launch.
// type: bl::launch::DependentLaunch
// orders: all memory
// backends: cuda
// min_arch: sm_90
// participants: 1..65535
// tunables: trigger=before_wait|after_wait|at_exit
// launch: dependent
#pragma once

// The boundary is the same as between any two kernels; the family's harness moves the vector.
#include "../launch/dependent.cuh"
