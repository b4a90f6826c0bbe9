"""Whether a barrier or a kernel is correct: under a model on the CPU, and under stress on a GPU."""
