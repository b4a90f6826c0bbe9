"""The ways to spread a decode layer over a card, and to bring it its weights."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from itertools import product

from ...spec.card import Card, Shape
from .variants import (
    MAX_GATHERED,
    NO_GRAPHS,
    ON_A_GRID,
    Choices,
    Variant,
    by_contender,
    graph_triggers,
)

# A thread holds pieces of four weights, and at most so many of them.
_PIECE, _MAX_PIECES = 4, 32
_MAX_WIDENED = 48  # weights per thread and layer that it may hold as floats
_WARPGROUP = 128
_RING_BARRIER_BYTES = 256
# A prefetch helps only while latency limits the loads. Tiles spill past half of the registers.
_MAX_PREFETCHED_BYTES, _MAX_TILE_BYTES_PER_SM = 64 << 10, 144 << 10
# The bytes of a stage, and the number of stages.
_RINGS = [(16 << 10, 4), (32 << 10, 3)]


@dataclass(frozen=True)
class _Tiling:
    width: int
    blocks: int
    threads: int
    tile_rows: int
    widened: bool = False

    def __str__(self) -> str:
        return f"Tiling<{', '.join(map(str, astuple(self))).lower()}>"

    @property
    def is_small(self) -> bool:
        return self.layer_bytes // 2 <= _MAX_WIDENED * self.threads

    @property
    def layer_bytes(self) -> int:
        """Of one block."""
        return 2 * self.width**2 // self.blocks

    @property
    def tile_bytes(self) -> int:
        return 2 * self.width * self.tile_rows

    def direct(self, contender: str, tiles_ahead: int) -> Variant:
        weights = f"DirectWeights<{self}, {tiles_ahead}>"
        words = "plain loads, with an L2 prefetch" if tiles_ahead else "plain loads"
        if self.widened:
            words += ", widened early"
        shape = Shape(self.blocks, self.threads)
        return Variant(contender, ("decode/chain",), "Decode", (weights,), shape, words)

    def staged(self, contender: str, stage_bytes: int, stages: int, producer: bool) -> Variant:
        rows = _largest_divisor(self.tile_rows, stage_bytes // (2 * self.width))
        stage_bytes = 2 * self.width * rows
        weights = f"StagedWeights<{self}, {rows}, {stages}, {str(producer).lower()}>"
        words = f"a ring of {stages} × {stage_bytes / 1024:g} KiB"
        shape = Shape(self.blocks, self.threads, 0, stages * stage_bytes + _RING_BARRIER_BYTES)
        if producer:
            words, shape = (
                f"{words} with a producer warp",
                replace(shape, threads=self.threads + 32),
            )
        sources = "decode/chain", "decode/staged_weights"
        return Variant(contender, sources, "Decode", (weights,), shape, words)


def _largest_divisor(number: int, limit: int) -> int:
    return max(n for n in range(1, limit + 1) if number % n == 0)


def _tilings(width: int, card: Card) -> Iterator[_Tiling]:
    blocks = _largest_divisor(width, min(card.sm_count, MAX_GATHERED))
    rows = width // blocks
    for pieces in (1, 2, 3, 4):
        threads, rest = divmod(width, _PIECE * pieces)
        fewest = max(rows, min(256, width // _PIECE))
        if not rest and threads % card.warp_size == 0 and fewest <= threads <= 512:
            yield _Tiling(width, blocks, threads, _largest_divisor(rows, _MAX_PIECES // pieces))


def _persistent(tiling: _Tiling, has_bulk_copies: bool) -> Iterator[Variant]:
    for contender in ON_A_GRID:
        yield tiling.direct(contender, tiles_ahead=0)
        if tiling.layer_bytes <= _MAX_PREFETCHED_BYTES:
            yield tiling.direct(contender, tiles_ahead=1)
        for ring in _RINGS if has_bulk_copies else ():
            staged = replace(tiling, widened=tiling.is_small).staged
            if contender == "tuned":
                yield staged(contender, *ring, producer=True)
            if contender != "tuned" or tiling.is_small:
                yield staged(contender, *ring, producer=False)


def _graphs(tiling: _Tiling, has_bulk_copies: bool, card: Card) -> Iterator[Variant]:
    def as_graph(kernel: Variant, trigger: str, how: str) -> Variant:
        return replace(kernel, template="KernelPerLayer", trigger=trigger, step_launches=(how,))

    kernels = [tiling.direct("graph", tiles_ahead=0)]
    for trigger, how in graph_triggers(card).items():
        if trigger != "at_exit":  # which would leave the weights no time to load
            yield as_graph(kernels[0], trigger, how)
    if tiling.is_small:
        tiling = replace(tiling, widened=True)
        kernels.append(tiling.direct("graph", tiles_ahead=0))
    if has_bulk_copies:
        stage_bytes, stages = _RINGS[-1]
        stages = min(stages, -(-tiling.layer_bytes // stage_bytes))
        kernels.append(tiling.staged("graph", stage_bytes, stages, producer=False))
    for kernel, blocks in product(kernels, (2, 3) if card.arch >= 90 else ()):
        if blocks * tiling.tile_bytes <= _MAX_TILE_BYTES_PER_SM:
            yield _with_blocks_per_sm(as_graph(kernel, "at_start", "dependent"), blocks, card)


def _with_blocks_per_sm(graph: Variant, blocks: int, card: Card) -> Variant:
    """Room in registers for so many kernels to overlap, and none in shared memory for more."""
    shared_bytes = max(graph.shape.shared_bytes, card.shared_bytes_per_block // (blocks + 1))
    shape = replace(graph.shape, shared_bytes=shared_bytes)
    layout = f"{graph.layout}, up to {blocks} blocks per SM"
    return replace(graph, shape=shape, min_blocks=blocks, layout=layout)


def choices(width: int, card: Card) -> Choices:
    missing = dict.fromkeys([*ON_A_GRID, "graph"], "the layer does not divide among the card's SMs")
    if not graph_triggers(card):
        missing["graph"] = NO_GRAPHS
    variants: list[Variant] = []
    for tiling in _tilings(width, card):
        has_bulk_copies = card.arch >= 90 and tiling.threads % _WARPGROUP == 0
        variants += [*_persistent(tiling, has_bulk_copies), *_graphs(tiling, has_bulk_copies, card)]
    return by_contender(variants, missing)
