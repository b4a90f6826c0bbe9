"""The ways to spread an application over a card, and the program of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ...run.programs import Program, program_of
from ...spec.card import Card, Shape
from ...spec.families.cluster import MAX_CLUSTER

# Each contender's header and type, which say how its blocks meet.
WAYS = {
    "tuned": ("on_tuned", "OnTuned"),
    "grid.sync": ("on_grid_sync", "OnGridSync"),
    "graph": ("chained", "OnGraph"),
    "tuned cluster": ("on_tuned_cluster", "OnTunedCluster"),
    "cluster.sync": ("on_cluster_sync", "OnClusterSync"),
    "one block": ("on_one_block", "OnOneBlock"),
}
_ON_A_GRID, _ON_A_CLUSTER = ("tuned", "grid.sync"), ("tuned cluster", "cluster.sync")
_TRIGGERS = ("at_start", "after_wait", "at_exit")
_TYPES = {"float32": "float", "float64": "double"}
BYTES = {"float32": 4, "float64": 8}
_THREADS = _STRIPS = 256  # the limits of apps/strip.cuh
# What a thread can hold of each field, in bytes, before its registers run out.
_RESIDENT_BYTES = {"cg": 128, "heat": 512}


@dataclass(frozen=True)
class Layout:
    """One way to spread an application over the card. A thread's patch is `rows` by `columns`."""

    application: str
    dtype: str
    way: str
    form: str  # resident, streamed or chained
    rows: int
    columns: int
    threads: int
    blocks: int  # fewer are launched if fewer can be resident
    trigger: str = ""  # when a kernel of a graph lets the next one start

    @property
    def kernel(self) -> str:
        return (
            f"{self.application}_{self.dtype}_{self.form}_{self.rows}x{self.columns}{self.trigger}"
        )

    def entry_point(self) -> str:
        way = WAYS[self.way][1] + f"<{self.trigger}>" * bool(self.trigger)
        bounds = f"__launch_bounds__({_THREADS if self.form == 'resident' else 512}, 1)"
        bounds += " __cluster_dims__()" * (self.way in _ON_A_CLUSTER)
        return (
            f"BL_APPLICATION({self.kernel}, {bounds}, {self.form.title()}{self.application.title()}"
            f"<{way}, {_TYPES[self.dtype]}, {self.rows}, {self.columns}>)\n"
        )

    def shape(self) -> Shape:
        edges = 4 * self.rows * (_THREADS + 2) * BYTES[self.dtype] * (self.form == "resident")
        cluster = self.blocks * (self.way in _ON_A_CLUSTER)
        return Shape(self.blocks, self.threads, shared_bytes=edges, cluster=cluster)


def _resident(application: str, dtype: str, side: int, card: Card) -> Iterator[tuple[Any, ...]]:
    threads, most_blocks = min(side, _THREADS), min(card.sm_count, _STRIPS)
    for rows in (2, 4, 8, 16):
        columns, blocks = side // threads, side // rows
        fits = rows * columns * BYTES[dtype] <= _RESIDENT_BYTES[application]
        # Thick strips mean few blocks, which pays only while the strips are narrow.
        if fits and (columns == 1 or 2 * blocks > most_blocks) and blocks <= most_blocks:
            clustered = application == "cg" and card.arch >= 90 and blocks <= MAX_CLUSTER
            for way in _ON_A_GRID + _ON_A_CLUSTER * clustered:
                yield way, "resident", rows, columns, threads, blocks


def layouts(application: str, dtype: str, side: int, card: Card) -> list[Layout]:
    """What each contender may choose from. Ours and NVIDIA's barriers have the same choices."""
    found = [*_resident(application, dtype, side, card)]
    streams, width = not found, 16 // BYTES[dtype]
    for rows, threads in product((1, 2, 4), (128, 256, 512)):
        patches = side * side // (rows * width)
        shape = rows, width, threads, patches // threads
        # Small fields want many blocks, and large ones want few partial sums and few arrivals.
        if threads == 512 if side <= 256 else threads == 128:
            continue
        if streams:
            found += [(way, "streamed", *shape) for way in _ON_A_GRID]
        if card.arch >= 90:
            found += [("graph", "chained", *shape, trigger) for trigger in _TRIGGERS]
    for rows in (2, 4) * (side <= 128):
        threads = min(side * side // (rows * width), 512)
        found.append(("one block", "streamed", rows, width, threads, 1))
    return [Layout(application, dtype, *each) for each in found]


def program(together: Sequence[Layout]) -> Program:
    """The kernels of layouts that share a way, so that its headers are read only once."""
    header = f"apps/{WAYS[together[0].way][0]}.cuh"
    body = "".join(sorted({layout.entry_point() for layout in together}))
    # NVRTC 13.0 takes a generic lambda for host code unless told otherwise.
    return program_of(header, "apps/entry.cuh", body=body, options=["-default-device"])
