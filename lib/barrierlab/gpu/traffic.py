"""The load that runs beside a trial."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cupy
import numpy as np

from ..axes import AXES
from ..compiler import compile_program, program_of
from ..families import Shape
from ..sources import struct_dtype
from ..worker import KernelLost
from . import driver

TRAFFIC_THREADS = 256
# A busy SM keeps its split of L1 and shared memory, so a trial asks for the same, in per cent.
TRAFFIC_CARVEOUT = 50
SURROUNDINGS = struct_dtype("harness/run.cuh", "Surroundings")


@cache
def _kernel() -> driver.Kernel:
    cubin = compile_program(program_of("harness/traffic.cuh"), f"sm_{driver.card().arch}")
    kernel = driver.load(cubin).kernel("bl_traffic")
    kernel.set("PREFERRED_SHARED_MEMORY_CARVEOUT", TRAFFIC_CARVEOUT)
    return kernel


@cache
def _buffer() -> cupy.ndarray:
    return cupy.empty(max(8 * driver.card().l2_bytes, 1 << 28), "u1")


@contextmanager
def surroundings(kind: str) -> Iterator[int]:
    """Runs this kind of traffic throughout, and gives the address of its `Surroundings`."""
    memory = cupy.empty(512, "u1")
    address, record = memory.data.ptr, np.zeros((), SURROUNDINGS)
    record["traffic_target"] = address + 256
    driver.write(address, record)
    if kind == "none":
        yield address
        return
    buffer, on = _buffer(), driver.stream("traffic")
    arguments = [
        memory,
        np.uint32(AXES["traffic"].number(kind)),
        buffer,
        np.uint32(buffer.size // 16),
    ]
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
