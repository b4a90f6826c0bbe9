"""Starting queued work all at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

import cupy
import numpy as np

from ..families import Shape
from . import driver


@cache
def gate() -> tuple[driver.Kernel, cupy.ndarray]:
    """Call it before any traffic starts: loading a module waits for running kernels."""
    return driver.build_kernel("harness/gate.cuh", "bl_hold"), cupy.empty(1, "u4")


@contextmanager
def held(streams: Iterable[cupy.cuda.Stream]) -> Iterator[None]:
    """What is queued on these streams inside the block starts when the block ends."""
    hold, released = gate()
    driver.write(released.data.ptr, np.zeros(1, "u4"))
    for on in streams:
        hold.launch(Shape(1, 1), [released], on)
    try:
        yield
    finally:
        driver.write(released.data.ptr, np.ones(1, "u4"))
