"""Every thread of a grid gives a value and gets the sum, minimum or maximum."""

from collections.abc import Mapping

from ..axes import Value
from ..card import Card, Shape
from ..errors import Unsupported
from .base import Family, Point


class Allreduce(Family):
    baseline = "allreduce/cooperative"
    defaults: Mapping[str, Value] = {**Family.defaults, "dimensions": 1}

    def headline(self, card: Card) -> dict[str, int]:
        return {"A grid, with a sum, min or max": card.sm_count}

    def shape(self, point: Point, card: Card) -> Shape:
        if point["threads"] % card.warp_size:
            raise Unsupported(f"needs whole warps, and {point['threads']} threads are not")
        if point["payload_bytes"]:
            raise Unsupported("passes one value of its dtype, and no other payload")
        return super().shape(point, card)

    def examples(self) -> list[Point]:
        return [
            {"participants": 3, "threads": 64},
            {"participants": 3, "threads": 128, "dtype": "int32"},
            {"participants": 2, "threads": 64, "dtype": "float64"},
            {"participants": 5, "threads": 64, "dtype": "uint64"},
            {"participants": 1, "threads": 64, "dtype": "int64", "op": "minimum"},
        ]
