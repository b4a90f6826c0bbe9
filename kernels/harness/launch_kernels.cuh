// The GPU entry points of the launch family. See kernels.cuh.
#pragma once

#include "entry.cuh"

BL_ENTRY(bl_check) { Subject(run).step<bl::harness::Mode::checked>(); }
BL_ENTRY(bl_time) { Subject(run).step<mode>(); }
