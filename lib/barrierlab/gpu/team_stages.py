"""Running the multi-stage job of harness/team_stages.cuh, as one graph a PE."""

from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from ..families import Shape
from ..sources import struct_dtype
from ..summary import SAMPLE_COUNTS, spread
from ..team_stages import LAUNCHES, SOURCE, THREADS
from . import driver

STAGES, WARM_UP = 96, 32
BLOCKS = 16
_SHARDS = 64  # words before the shards in a PE's heap: the arrivals, then the queues


@cache
def _streams() -> list[cupy.cuda.Stream]:
    """Made together, so that each gets a work queue of its own."""
    return [cupy.cuda.Stream(non_blocking=True) for _ in range(4)]


class Job:
    def __init__(self, cubin: Path, pes: int, shard_bytes: int) -> None:
        self._module, self._streams = driver.load(cubin), _streams()[:pes]
        self._words = shard_bytes // 4
        self._start = np.zeros((pes, _SHARDS + 2 * self._words), "u4")
        self._shard = np.s_[:, _SHARDS : _SHARDS + self._words]
        self._start[self._shard] = np.arange(pes * self._words).reshape(pes, -1)
        self._heaps, self._clocks = cupy.empty_like(self._start), cupy.empty((pes, STAGES), "u8")
        each = np.arange(pes, dtype="i8")
        self._offsets = cupy.empty((pes, pes), "i8")
        driver.write(self._offsets.data.ptr, (each - each[:, None]) * self._start.strides[0])
        self._expected = self._start[self._shard]
        for _ in range(STAGES):
            self._expected = np.roll(self._expected * 3 + each.astype("u4")[:, None] + 1, 1, axis=0)

    def graphs(self, how: str, *, with_barrier: bool = True) -> list[Any]:
        graphs = []
        stage_kernel, between = map(self._module.kernel, ("bl_stage", "bl_between"))
        for pe, on in enumerate(self._streams):
            heap, view = self._heaps[pe].data.ptr, np.zeros((), struct_dtype(SOURCE, "Stages"))
            view["arrivals"], view["queues"], view["shards"] = heap, heap + 128, heap + 4 * _SHARDS
            view["offsets"] = self._offsets[pe].data.ptr
            view["starts_ns"] = self._clocks[pe].data.ptr
            view["pe"], view["pes"], view["words"] = pe, len(self._streams), self._words
            on.begin_capture()
            for stage in range(STAGES):
                stage_kernel.launch(Shape(BLOCKS, THREADS), [view, np.uint32(stage)], on, how)
                if with_barrier:
                    between.launch(Shape(1, 1), [view], on, how)
            graphs.append(on.end_capture())
            graphs[-1].upload(on)  # a first launch could otherwise wait for a spinning peer
            driver.wait(on)
        return graphs

    def run(self, graphs: list[Any]) -> float | None:
        """Nanoseconds a stage, or None if the result is wrong."""
        driver.write(self._heaps.data.ptr, self._start)
        for graph, on in zip(graphs, self._streams, strict=True):
            graph.launch(on)
        for on in self._streams:
            driver.wait(on)
        heaps = driver.read(self._heaps.data.ptr, "u4", self._start.size)
        if not np.array_equal(heaps.reshape(self._start.shape)[self._shard], self._expected):
            return None
        starts = driver.read(self._clocks.data.ptr, "u8", STAGES)[WARM_UP:]
        return float(np.diff(starts).mean())


def contest(cubin: Path, pes: int, shard_bytes: int) -> dict[str, dict[str, Any]]:
    job, outcomes = Job(cubin, pes, shard_bytes), {}
    if driver.card().arch < 90:
        outcomes["stages/dependent"] = {"status": "skipped", "reason": "needs sm_90"}
    graphs = {name: job.graphs(how) for name, how in LAUNCHES.items() if name not in outcomes}
    samples = [{name: job.run(graphs[name]) for name in graphs} for _ in range(SAMPLE_COUNTS[0])]
    for name in graphs:
        times = [time for sample in samples if (time := sample[name]) is not None]
        wrong = {"status": "failed", "reason": "the job's result differs from NumPy's"}
        outcomes[name] = spread(times) if len(times) == len(samples) else wrong
    return outcomes
