"""Running one process per GPU under mpiexec. Nothing here needs a GPU."""
