"""The blocks of a split-K tile arrive, and the last one finishes it."""

from .base import Axis, Card, Family, Point, Shape, Unsupported, common, upto

MAX_TILES = 1024


class LastBlock(Family):
    baseline = "last_block/cutlass_barrier"
    use_case = "The last block of a split-K tile"
    axes = Family.axes | common("dimensions", payload_bytes=1024, rounds_per_launch=1)
    axes |= {"splits": Axis(upto(65535, 2), default=4)}

    def shape(self, point: Point, card: Card) -> Shape:
        if point["participants"] > MAX_TILES * point["splits"]:
            raise Unsupported(f"a split-K trial has at most {MAX_TILES} tiles; raise `splits`")
        return super().shape(point, card)

    def subject(self, barrier: str, point: Point) -> str:
        counts = [str(point[name]) for name in ("splits", "waiters") if name in point]
        return super().subject(", ".join([barrier, *counts]), point)
