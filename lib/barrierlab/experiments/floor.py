"""What no barrier can beat: a signal, an atomic and a fence on their own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..run.compiler import build
from ..run.gpu import gpu
from ..run.hardware import require_gpu
from ..run.programs import program_of
from ..run.runner import memory
from ..run.sampling import Contender, Entry, Row, compare_on_gpu
from ..spec.axes import AXES, Axis, upto, whole_numbers
from ..spec.card import Shape
from ..spec.errors import Unsupported

SOURCE = "harness/floor.cuh"
FENCES = Axis(words=("acquire", "release", "sc"))
SCOPES = Axis(words=("block", "cluster", "device", "system"))
_STEPS = 512  # enough for a timer that ticks once per microsecond to time a fence


@dataclass
class Steps(Contender):
    """A kernel of SOURCE. With no `offset` it gets no word, and with a `peer` it is a ping-pong."""

    binary: Path
    name: str
    offset: int | None
    peer: int = 0

    def sample(self, turn: int) -> float:
        card, own, on = gpu().card, memory(0), gpu().stream()
        if self.name.endswith("cluster") and card.arch < 90:
            raise Unsupported("cluster scope needs sm_90")
        function, shape = gpu().load(self.binary).function(self.name), Shape(1, 1)
        word = 0 if self.offset is None else own.arena.ptr + self.offset
        arguments = [np.uint64(own.round_ends), np.uint32(1), np.uint32(_STEPS), np.uint64(word)]
        if self.peer:
            # So much shared memory that no two blocks share an SM.
            shape = Shape(card.sm_count, card.warp_size, shared_bytes=card.shared_bytes_per_block)
            function.resident_blocks(shape)
            arguments.append(np.uint32(self.peer))
        if word:
            gpu().zero(word, 256, on)
        function.launch(shape, arguments, on)
        gpu().wait(on)
        start, end = gpu().read(own.round_ends, "u8", 2)
        return float(end - start) / (2 * _STEPS if self.peer else _STEPS)

    def describe(self, row: Row) -> Row:
        return {"cycles": row["median_ns"] * gpu().card.clock_mhz / 1000}


def _measure(points: list[tuple[str, Row, int | None]]) -> Iterator[Row]:
    """Each point is a row's name, its axes, and the offset of its word."""
    (binary,) = build(require_gpu(), program_of(SOURCE))
    entries: list[Entry] = []
    for name, axes, offset in points:
        steps = partial(
            Steps, binary, name.removeprefix("store_then_"), offset, axes.get("peer", 0)
        )
        entries.append(
            ({"barrier": f"floor/{name}", "participants": 1, "threads": 1} | axes, steps)
        )
    return compare_on_gpu(entries)


def signals(peer: list[object], placement: list[object]) -> Iterator[Row]:
    """One store until a polling SM sees it, between block 0 and each peer, one block per SM."""
    card = require_gpu()
    pair = {"participants": 2, "threads": card.warp_size}
    peers, offsets = whole_numbers("peer", peer, upto(card.sm_count - 1, 1)), _offsets(placement)
    return _measure(
        [("signal", pair | {"peer": p, "placement": o}, o) for o in offsets for p in peers]
    )


def atomics(placement: list[object]) -> Iterator[Row]:
    """An atomic's round trip from one SM to each address."""
    return _measure([("atomic", {"placement": offset}, offset) for offset in _offsets(placement)])


def fences(fence: list[object], scope: list[object]) -> Iterator[Row]:
    """Each fence back to back, and each after a store that it has to wait for."""
    return _measure(
        [
            (f"{prefix}fence_{order}_{reach}", {"fence": order, "scope": reach}, offset)
            for reach in SCOPES.parse("scope", scope)
            for order in FENCES.parse("fence", fence)
            for prefix, offset in (("", None), ("store_then_", 0))
        ]
    )


def _offsets(placement: list[object]) -> list[int]:
    return whole_numbers("placement", placement, AXES["placement"].numbers)
