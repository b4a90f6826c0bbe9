"""Timing a device-to-device copy of far more than the L2 holds."""

from typing import Any

import cupy
from cupyx.profiler import benchmark

from ..summary import SAMPLE_COUNTS, spread
from . import driver

COPIES = 4  # a sample, so that the launch of each but the first is hidden


def time_copy() -> dict[str, Any]:
    size = 10 * driver.card().l2_bytes
    source, target = cupy.zeros(size, "u1"), cupy.empty(size, "u1")

    def copy() -> None:
        for _ in range(COPIES):
            target.data.copy_from_device_async(source.data, size)

    seconds = benchmark(copy, n_repeat=SAMPLE_COUNTS[0], n_warmup=2).gpu_times[0]
    row = spread(1e9 * seconds / COPIES)
    point = {"participants": 1, "threads": 0, "payload_bytes": size, "skew_ns": 0}
    return {"barrier": "floor/copy", **point, **row, "gb_per_s": 2 * size / row["median_ns"]}
