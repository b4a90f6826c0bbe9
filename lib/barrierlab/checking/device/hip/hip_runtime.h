// The checker declares what it has of HIP in wide_waves.cuh.
