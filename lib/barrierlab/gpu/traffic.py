"""The load that runs beside a trial."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cupy
import numpy as np

from ..axes import AXES
from ..families import Shape
from ..sources import filled, struct_dtype
from ..worker import KernelLost
from . import driver

TRAFFIC_THREADS = 256
# A busy SM keeps its split of L1 and shared memory, so a trial asks for the same, in per cent.
TRAFFIC_CARVEOUT = 50
SURROUNDINGS = struct_dtype("harness/run.cuh", "Surroundings")


@cache
def _kernel() -> driver.Kernel:
    kernel = driver.build_kernel("harness/traffic.cuh", "bl_traffic")
    kernel.set("PREFERRED_SHARED_MEMORY_CARVEOUT", TRAFFIC_CARVEOUT)
    return kernel


@cache
def _buffer() -> cupy.ndarray:
    return cupy.empty(max(8 * driver.card().l2_bytes, 1 << 28), "u1")


@contextmanager
def surroundings(kind: str) -> Iterator[int]:
    """Runs this kind of traffic throughout, and gives the address of its `Surroundings`."""
    memory = cupy.empty(512, "u1")
    address = memory.data.ptr
    driver.write(address, filled(SURROUNDINGS, {"traffic_target": address + 256}))
    if kind == "none":
        yield address
        return
    buffer, on = _buffer(), driver.stream("traffic")
    number, vectors = AXES["traffic"].number(kind), buffer.size // 16
    arguments = [memory, np.uint32(number), buffer, np.uint32(vectors)]
    _kernel().launch(Shape(driver.card().sm_count, TRAFFIC_THREADS), arguments, on)
    deadline = time.monotonic() + driver.HANG_S
    while not driver.read(address, SURROUNDINGS)["traffic_done"][0]:
        if time.monotonic() > deadline:
            raise KernelLost("failed", "the background traffic did not start")
    try:
        yield address
    finally:
        driver.write(address + SURROUNDINGS.fields["traffic_stop"][1], np.ones(1, "u4"))  # type: ignore[index]
    driver.wait(on)
