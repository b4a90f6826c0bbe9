"""The blocks of a split-K tile arrive, and the last one finishes it."""

from collections.abc import Mapping

from ..axes import Axis, Value, upto
from ..card import Card, Shape
from ..errors import Unsupported
from .base import Family, Point

MAX_TILES = 1024


class LastBlock(Family):
    baseline = "last_block/cutlass_barrier"
    axes: Mapping[str, Axis] = {"splits": Axis(upto(65535, 2))}
    defaults: Mapping[str, Value] = {
        **Family.defaults,
        "payload_bytes": 1024,
        "splits": 4,
        "rounds_per_launch": 1,
    }

    def headline(self, card: Card) -> dict[str, int]:
        return {"The last block of a split-K tile": card.sm_count}

    def shape(self, point: Point, card: Card) -> Shape:
        if point["participants"] > MAX_TILES * point["splits"]:
            raise Unsupported(f"a split-K trial has at most {MAX_TILES} tiles; raise `splits`")
        return super().shape(point, card)
