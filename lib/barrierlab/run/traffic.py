"""The lab's own kernels beside a task: background traffic, and a gate that holds a stream."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from ..spec.axes import AXES
from ..spec.card import Shape
from ..spec.errors import KernelLost
from ..spec.plan import TRAFFIC_THREADS
from ..spec.sources import filled, struct_dtype
from .compiler import build
from .gpu import gpu
from .programs import program_of

# A busy SM keeps its split of L1 and shared memory, so a task asks for the same, in per cent.
TRAFFIC_CARVEOUT = 50
_CONTROL = struct_dtype("harness/run.cuh", "TrafficControl")


@cache
def _function(name: str) -> Any:
    (binary,) = build(gpu().card, program_of("harness/gate.cuh", "harness/traffic.cuh"))
    return gpu().load(binary).function(name)


@cache
def _memory(purpose: str, size: int = 512) -> Any:
    return gpu().allocate(size)


def traffic_control() -> int:
    """The address of the struct through which a task and the traffic talk."""
    return int(_memory("control").ptr)


@contextmanager
def background_traffic(kind: str) -> Iterator[None]:
    """Runs this kind of traffic throughout. Load every module first: a load would wait for it."""
    if kind == "none":
        yield
        return
    function, card, on = _function("bl_traffic"), gpu().card, gpu().stream("traffic")
    control, size = traffic_control(), max(8 * card.l2_bytes, 1 << 28)
    gpu().write(control, filled(_CONTROL, {"target_line": control + 256}))
    gpu().prefer_shared_memory(function.handle, TRAFFIC_CARVEOUT)
    number, buffer = np.uint32(AXES["traffic"].number(kind)), _memory("traffic", size)
    arguments = [np.uint64(control), number, buffer, np.uint32(size // 16)]
    function.launch(Shape(card.sm_count, TRAFFIC_THREADS), arguments, on)
    deadline = time.monotonic() + gpu().hang_s
    while not gpu().read(control, _CONTROL)["done"][0]:
        if time.monotonic() > deadline:
            raise KernelLost("failed", "the background traffic did not start")
    try:
        yield
    finally:
        gpu().write(control + _CONTROL.fields["stop"][1], np.ones(1, "u4"))  # type: ignore[index]
    gpu().wait(on)


@contextmanager
def held(streams: Iterable[Any]) -> Iterator[None]:
    """What is queued on these streams inside the block starts when the block ends."""
    released = _memory("control").ptr + 384
    gpu().write(released, np.zeros(1, "u4"))
    for on in streams:
        _function("bl_hold").launch(Shape(1, 1), [np.uint64(released)], on)
    try:
        yield
    finally:
        gpu().write(released, np.ones(1, "u4"))
