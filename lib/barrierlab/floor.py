"""Rows for the floor study: signals, atomics and fences on their own."""

from collections.abc import Iterator
from typing import Any

from .axes import AXES, Axis, upto, whole_numbers
from .compiler import compile_program, program_of
from .hardware import require_gpu
from .summary import spread
from .worker import WORKER

SOURCE = "harness/floor.cuh"
FENCES = Axis(words=("acquire", "release", "sc"))
SCOPES = Axis(words=("block", "cluster", "device", "system"))

Row = dict[str, Any]


def _row(name: str, kernel: str, per_step: int = 1, **launch: int | None) -> Row:
    card = require_gpu()
    cubin = compile_program(program_of(SOURCE), f"sm_{card.arch}")
    times = WORKER.call("barrierlab.gpu.floor:step_times", cubin, kernel, launch) / per_step
    row = spread(times)
    return {"barrier": f"floor/{name}", **row, "cycles": row["median_ns"] * card.clock_mhz / 1000}


def signals(peer: list[object], placement: list[object]) -> Iterator[Row]:
    """One store until a polling SM sees it, between block 0 and each peer, one block an SM."""
    peers = whole_numbers("peer", peer, upto(require_gpu().sm_count - 1, 1))
    for offset in _offsets(placement):
        for block in peers:
            row = _row("signal", "signal", 2, offset=offset, peer=block)
            yield row | {"participants": 2, "threads": 32, "peer": block, "placement": offset}


def atomics(placement: list[object]) -> Iterator[Row]:
    """An atomic's round trip from one SM to each address."""
    for offset in _offsets(placement):
        row = _row("atomic", "atomic", offset=offset)
        yield row | {"participants": 1, "threads": 1, "placement": offset}


def fences(fence: list[object], scope: list[object]) -> Iterator[Row]:
    """Each fence back to back, and each after a store that it has to wait for."""
    for reach in SCOPES.parse("scope", scope):
        for strength in FENCES.parse("fence", fence):
            kernel = f"fence_{strength}_{reach}"
            point = {"participants": 1, "threads": 1, "fence": strength, "scope": reach}
            for name, offset in ((kernel, None), (f"store_then_{kernel}", 0)):
                if reach == "cluster" and require_gpu().arch < 90:
                    skipped = {"status": "skipped", "reason": "cluster scope needs sm_90"}
                    yield {"barrier": f"floor/{name}", **point, **skipped}
                else:
                    yield _row(name, kernel, offset=offset) | point


def _offsets(placement: list[object]) -> list[int]:
    return whole_numbers("placement", placement, AXES["placement"].numbers)
