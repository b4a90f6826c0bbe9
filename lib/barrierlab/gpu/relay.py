"""Timing the Python producer/consumer kernel and its C++ twin in turn."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cupy
import numpy as np

from ..errors import LabError, Unsupported
from ..families import Shape
from ..relay import CPP_SOURCE
from ..summary import SAMPLE_COUNTS, spread
from . import driver

ITEMS, THREADS, LANES = 20_000, 64, 32
Launch = Callable[[cupy.ndarray], None]


def _cpp() -> Launch:
    kernel = driver.build_kernel(CPP_SOURCE, "relay")
    return lambda out: kernel.launch(Shape(1, THREADS), [out, np.uint32(ITEMS)], driver.stream())


def _python() -> Launch:
    try:
        from ..device import cuda  # type: ignore[attr-defined]
    except LabError as error:
        raise Unsupported(str(error)) from None
    from ..relay.kernel import relay

    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    launch = cuda.jit(relay)[1, THREADS, cuda.external_stream(driver.stream().ptr)]
    return lambda out: launch(out, ITEMS)


def _item_ns(name: str, launch: Launch) -> float:
    out, laps = cupy.empty(2 * LANES, "u8"), ITEMS // 2
    driver.zero(out.data.ptr, out.nbytes, driver.stream())
    launch(out)
    driver.wait(driver.stream())
    totals, elapsed = driver.read(out.data.ptr, "u8", 2 * LANES).reshape(2, LANES)
    if not np.array_equal(totals, laps * (laps - 1) + ITEMS * np.arange(LANES)[::-1]):
        raise LabError(f"{name} added up the wrong totals")
    return float(elapsed[0] / ITEMS)


def time_twins(names: Sequence[str]) -> Iterator[dict[str, Any]]:
    point = {"participants": 1, "threads": THREADS, "payload_bytes": 4 * LANES, "skew_ns": 0}
    launches = {}
    for name in names:
        try:
            if driver.card().arch < 80:
                raise Unsupported("mbarriers need sm_80")
            launches[name] = {"relay/cpp": _cpp, "relay/python": _python}[name]()
        except Unsupported as error:
            yield {"barrier": name, **point, "status": "skipped", "reason": str(error)}
    samples = [
        {name: _item_ns(name, launch) for name, launch in launches.items()}
        for _ in range(1 + SAMPLE_COUNTS[0])
    ]
    for name in launches:
        yield {"barrier": name, **point, **spread([sample[name] for sample in samples[1:]])}
