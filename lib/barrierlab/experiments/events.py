"""Timing by CUDA events, for work that does not read a clock itself."""

from collections.abc import Callable
from typing import Any

from ..run.gpu import gpu


def timed(on: Any, queue: Callable[[], None]) -> Callable[[], float]:
    """Calls `queue` between two events. The result waits for them, and gives nanoseconds."""
    from ..run.gpu.common import cupy  # only the worker loads CuPy

    before = on.record(cupy.cuda.Event())
    queue()
    after = on.record(cupy.cuda.Event())

    def elapsed_ns() -> float:
        gpu().wait(on)
        return float(1e6 * cupy.cuda.get_elapsed_time(before, after))

    return elapsed_ns
