"""An all-gather by kernel boundary. More `shared_bytes` let fewer waiting blocks share an SM."""

from .allgather import Allgather
from .base import Axis, Family, common, upto


class LaunchAllgather(Allgather):
    baseline = "launch_allgather/dependent"
    is_kernel_boundary = True
    entry_points = "harness/launch_kernels.cuh"
    axes = Family.axes | common(payload_bytes=16) | {"shared_bytes": Axis(upto(1 << 18), default=0)}
