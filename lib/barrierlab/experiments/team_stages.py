"""The stand-alone team barrier between the stages of a job, with and without dependent launch."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..run.compiler import build
from ..run.gpu import gpu
from ..run.hardware import require_gpu
from ..run.programs import program_of
from ..run.sampling import Contender, Row, compare_on_gpu
from ..spec.axes import upto, whole_numbers
from ..spec.card import Shape
from ..spec.errors import Unsupported, Violation
from ..spec.sources import filled, struct_dtype

SOURCE = "harness/team_stages.cuh"
LAUNCHES = {"stages/plain": "plain", "stages/dependent": "dependent"}
STAGES, WARM_UP, BLOCKS, THREADS = 96, 32, 16, 256
_MAX_PES = 4  # streams beyond the driver's eight work queues can block each other
_SHARDS = 64  # words before the shards in a PE's heap: the arrivals, then the queues


@cache
def _streams() -> list[Any]:
    """Made together, so that each gets a work queue of its own."""
    return [gpu().stream(("pe", pe)) for pe in range(_MAX_PES)]


class StagedJob(Contender):
    """One graph per PE. Every timed run's result is verified."""

    def __init__(self, how: str, pes: int, shard_bytes: int, *, with_barrier: bool = True) -> None:
        if how == "dependent" and gpu().card.arch < 90:
            raise Unsupported("needs sm_90")
        words, each = shard_bytes // 4, np.arange(pes, dtype="i8")
        self._start = np.zeros((pes, _SHARDS + 2 * words), "u4")
        self._shard = np.s_[:, _SHARDS : _SHARDS + words]
        self._start[self._shard] = np.arange(pes * words).reshape(pes, -1)
        self._expected = self._start[self._shard]
        for _ in range(STAGES):
            self._expected = np.roll(self._expected * 3 + each.astype("u4")[:, None] + 1, 1, axis=0)
        sizes = self._start.nbytes, 8 * pes * STAGES, 8 * pes * pes
        self._heaps, self._clocks, self._offsets = map(gpu().allocate, sizes)
        gpu().write(self._offsets.ptr, (each - each[:, None]) * self._start.strides[0])
        self._module, self._streams = gpu().load(binary()), _streams()[:pes]
        self._graphs = [self._graph(pe, words, how, with_barrier) for pe in range(pes)]

    def _graph(self, pe: int, words: int, how: str, with_barrier: bool) -> Callable[[], None]:
        on, pes = self._streams[pe], len(self._streams)
        heap = self._heaps.ptr + pe * self._start.strides[0]
        fields = {"arrivals": heap, "queues": heap + 128, "shards": heap + 4 * _SHARDS}
        fields["offsets"] = self._offsets.ptr + 8 * pe * pes
        fields["starts_ns"] = self._clocks.ptr + 8 * pe * STAGES
        view = filled(
            struct_dtype(SOURCE, "Stages"), fields | {"pe": pe, "pes": pes, "words": words}
        )
        work, between = map(self._module.function, ("bl_stage", "bl_between"))

        def queue() -> None:
            for stage in range(STAGES):
                work.launch(Shape(BLOCKS, THREADS), [view, np.uint32(stage)], on, how)
                if with_barrier:
                    between.launch(Shape(1, 1), [view], on, how)

        graph = gpu().capture(on, queue)
        gpu().wait(on)
        return graph

    def sample(self, turn: int) -> float:
        gpu().write(self._heaps.ptr, self._start)
        for launch in self._graphs:
            launch()
        for on in self._streams:
            gpu().wait(on)
        heaps = gpu().read(self._heaps.ptr, "u4", self._start.size).reshape(self._start.shape)
        if not np.array_equal(heaps[self._shard], self._expected):
            raise Violation("wrong result: the job's result differs from NumPy's")
        return float(np.diff(gpu().read(self._clocks.ptr, "u8", STAGES)[WARM_UP:]).mean())


def binary() -> Path:
    return build(gpu().card, program_of(SOURCE))[0]


def measure(participants: object, payload_bytes: object) -> Iterator[Row]:
    """Rows with the time of one stage and its barrier."""
    sizes = whole_numbers("payload_bytes", payload_bytes, upto(1 << 24, 8 * THREADS, 8 * THREADS))
    counts = whole_numbers("participants", participants, upto(_MAX_PES, 1))
    require_gpu()
    for pes, size in ((pes, size) for pes in counts for size in sizes):
        point = {"participants": pes, "threads": THREADS, "payload_bytes": size, "skew_ns": 0}
        jobs = {name: partial(StagedJob, how, pes, size) for name, how in LAUNCHES.items()}
        yield from compare_on_gpu([({"barrier": n} | point, job) for n, job in jobs.items()])
