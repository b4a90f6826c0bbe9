"""Every thread of a grid gives a value and gets the sum, minimum or maximum."""

from collections.abc import Mapping

from ..axes import Value
from ..card import Card
from ..errors import Unsupported
from .base import Family, Point, Shape


class Allreduce(Family):
    name = "allreduce"
    trial = "AllreduceTrial"
    baseline = "allreduce/cooperative"
    defaults: Mapping[str, Value] = {**Family.defaults, "dimensions": 1}

    def shape(self, point: Point, card: Card) -> Shape:
        if point["threads"] % 32:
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


FAMILY = Allreduce()
