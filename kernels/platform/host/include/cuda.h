// Stands in for the toolkit's header. plain_cuda.cuh has all that the host knows of CUDA.
