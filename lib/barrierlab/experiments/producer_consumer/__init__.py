"""A producer/consumer kernel in Python, timed beside its twin in C++."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...run.compiler import build
from ...run.gpu import gpu
from ...run.programs import program_of
from ...run.sampling import Contender, Row, compare_on_gpu
from ...spec.card import Shape
from ...spec.errors import LabError, Unsupported, Violation, require_choice
from ..turns import preload

PYTHON_SOURCE = Path(__file__).with_name("kernel.py")
CPP_SOURCE = "harness/producer_consumer.cuh"
SOURCES = (PYTHON_SOURCE, Path(__file__).parents[2] / "device.py", CPP_SOURCE)
ITEMS, THREADS, LANES = 20_000, 64, 32


def _in_cpp(out: int) -> Callable[[], None]:
    (binary,) = build(gpu().card, program_of(CPP_SOURCE))
    function, arguments = (
        gpu().load(binary).function("pass_rows"),
        [np.uint64(out), np.uint32(ITEMS)],
    )
    return partial(function.launch, Shape(1, THREADS), arguments, gpu().stream())


def _in_python(out: int) -> Callable[[], None]:
    try:
        from ...device import cuda  # type: ignore[attr-defined]
    except LabError as error:
        raise Unsupported(str(error)) from None
    from .kernel import pass_rows

    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    interface = {"shape": (2 * LANES,), "typestr": "<u8", "data": (out, False), "version": 3}
    launch = cuda.jit(pass_rows)[1, THREADS, cuda.external_stream(gpu().stream().ptr)]
    return partial(launch, cuda.from_cuda_array_interface(interface), ITEMS)


_TWINS = {"producer_consumer/cpp": _in_cpp, "producer_consumer/numba": _in_python}


class Twin(Contender):
    def __init__(self, name: str) -> None:
        if gpu().card.arch < 80:
            raise Unsupported("mbarriers need sm_80")
        self._out: Any = gpu().allocate(16 * LANES)
        self._launch = _TWINS[name](self._out.ptr)

    def sample(self, turn: int) -> float:
        gpu().zero(self._out.ptr, 16 * LANES, gpu().stream())
        self._launch()
        gpu().wait(gpu().stream())
        totals, elapsed = gpu().read(self._out.ptr, "u8", 2 * LANES).reshape(2, LANES)
        laps = ITEMS // 2
        if not np.array_equal(totals, laps * (laps - 1) + ITEMS * np.arange(LANES)[::-1]):
            raise Violation("wrong result: the consumer added up other totals than were sent")
        return float(elapsed[0] / ITEMS)


def measure(barrier: Sequence[str]) -> Iterator[Row]:
    """A row for each twin that is named: the time that one item takes."""
    for name in barrier:
        require_choice("barrier", name, _TWINS)
    preload("barrierlab.device")
    point = {"participants": 1, "threads": THREADS, "payload_bytes": 4 * LANES, "skew_ns": 0}
    return compare_on_gpu([({"barrier": name} | point, partial(Twin, name)) for name in barrier])
