"""The stand-alone team barrier between the stages of a job, with and without dependent launch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .axes import Axis, upto
from .compiler import compile_program, program_of
from .hardware import require_gpu
from .worker import WORKER, KernelLost

SOURCE = "harness/team_stages.cuh"
THREADS = 256
LAUNCHES = {"stages/plain": "plain", "stages/dependent": "dependent"}
# Streams beyond the driver's eight work queues can block each other, and these must not.
_PES = Axis(upto(4, 1))
_SHARD = Axis(upto(1 << 24, 8 * THREADS, 8 * THREADS))


def cubin() -> Path:
    return compile_program(program_of(SOURCE), f"sm_{require_gpu().arch}")


def measure(participants: object, payload_bytes: object) -> Iterator[dict[str, Any]]:
    """Rows with the time of one stage and its barrier. Every timed run's result is verified."""
    sizes = _SHARD.parse("payload_bytes", payload_bytes)
    for pes in _PES.parse("participants", participants):
        for size in sizes:
            try:
                outcomes = WORKER.call("barrierlab.gpu.team_stages:contest", cubin(), pes, size)
            except KernelLost as lost:
                outcomes = {n: {"status": lost.status, "reason": lost.reason} for n in LAUNCHES}
            point = {"participants": pes, "threads": THREADS, "payload_bytes": size, "skew_ns": 0}
            yield from ({"barrier": name, **point, **row} for name, row in outcomes.items())
