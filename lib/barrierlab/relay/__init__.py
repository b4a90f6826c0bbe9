"""A producer/consumer kernel in Python, timed beside its twin in C++."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..worker import WORKER

PYTHON_SOURCE = Path(__file__).with_name("kernel.py")
CPP_SOURCE = "harness/relay.cuh"
SOURCES = (PYTHON_SOURCE, Path(__file__).parents[1] / "device.py", CPP_SOURCE)


def measure(barrier: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A row for "relay/python" and for "relay/cpp": the time that one item takes."""
    yield from WORKER.stream("barrierlab.gpu.relay:time_twins", barrier)
