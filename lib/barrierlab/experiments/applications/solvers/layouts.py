"""The ways to spread a field over a card. Each thread has a patch of `rows` by `columns`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from ....spec.card import Card, Shape
from ....spec.families.onchip import MAX_CLUSTER
from ..variants import (
    NO_GRAPHS,
    ON_A_CLUSTER,
    ON_A_GRID,
    Choices,
    Variant,
    by_contender,
    graph_triggers,
)

BYTES = {"float32": 4, "float64": 8}
_TYPES = {"float32": "float", "float64": "double"}
_MAX_THREADS = _MAX_STRIPS = 256  # the limits of apps/solvers/strip.cuh
# What a thread can hold of each field, in bytes, before its registers run out.
_RESIDENT_BYTES = {"cg": 128, "heat": 512}


@dataclass(frozen=True)
class _Field:
    application: str
    dtype: str
    side: int

    def variant(self, contender: str, form: str, rows: int, columns: int, shape: Shape) -> Variant:
        header = f"resident_{self.application}" if form == "resident" else form
        return Variant(
            contender,
            (f"solvers/{header}",),
            form.title() + self.application.title(),
            (_TYPES[self.dtype], rows, columns),
            shape,
            f"{form} {rows} × {columns} patches",
            any_grid_size=form != "resident",
            max_threads=_MAX_THREADS if form == "resident" else 512,
        )


def _resident(field: _Field, card: Card) -> Iterator[Variant]:
    threads, max_blocks = min(field.side, _MAX_THREADS), min(card.sm_count, _MAX_STRIPS)
    for rows in (2, 4, 8, 16):
        columns, blocks = field.side // threads, field.side // rows
        fits = rows * columns * BYTES[field.dtype] <= _RESIDENT_BYTES[field.application]
        # Thick strips mean few blocks, which pays only while the strips are narrow.
        if not fits or blocks > max_blocks or (columns > 1 and 2 * blocks <= max_blocks):
            continue
        edges = 4 * rows * (_MAX_THREADS + 2) * BYTES[field.dtype]
        shape = Shape(blocks, threads, shared_bytes=edges)
        for contender in ON_A_GRID:
            yield field.variant(contender, "resident", rows, columns, shape)
        if field.application == "cg" and card.arch >= 90 and blocks <= MAX_CLUSTER:
            cluster = replace(shape, cluster=blocks)
            for contender in ON_A_CLUSTER:
                yield field.variant(contender, "resident", rows, columns, cluster)


def _in_global_memory(field: _Field, card: Card, persistent: bool) -> Iterator[Variant]:
    columns = 16 // BYTES[field.dtype]
    # Small fields want many blocks, and large ones want few partial sums and few arrivals.
    for rows, threads in product((1, 2, 4), (128, 256) if field.side <= 256 else (256, 512)):
        patches = field.side**2 // (rows * columns)
        shape = Shape(patches // threads, threads)
        for contender in ON_A_GRID if persistent else ():
            yield field.variant(contender, "streamed", rows, columns, shape)
        chained = field.variant("graph", "chained", rows, columns, shape)
        for trigger, how in graph_triggers(card).items():
            first, step = ((how,), (how, how)) if field.application == "cg" else ((), (how,))
            yield replace(chained, trigger=trigger, first_launches=first, step_launches=step)
        if field.side <= 128 and rows > 1 and threads == 256:
            yield field.variant("one block", "streamed", rows, columns, Shape(1, min(patches, 512)))


def choices(application: str, dtype: str, side: int, card: Card) -> Choices:
    """The tuned headers and their cooperative twins have the same layouts."""
    field = _Field(application, dtype, side)
    resident = [*_resident(field, card)]
    missing = {"graph": NO_GRAPHS}
    if application == "cg" and card.arch < 90:
        missing |= dict.fromkeys(ON_A_CLUSTER, "needs clusters, which came with sm_90")
    return by_contender([*resident, *_in_global_memory(field, card, not resident)], missing)
