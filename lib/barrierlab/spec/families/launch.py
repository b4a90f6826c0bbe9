"""Kernel boundaries: each round is a launch."""

from .base import Family


class Launch(Family):
    baseline = "launch/stream"
    use_case, sizes = "A grid that can end its kernel", (2, 32, 0)
    is_kernel_boundary = True
    entry_points = "harness/launch_kernels.cuh"
