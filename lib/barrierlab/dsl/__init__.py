"""grid/tuned and the float sum for kernels written in Triton, numba-cuda or CuTe DSL."""
