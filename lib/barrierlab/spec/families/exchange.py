"""Blocks in a ring pass halo words to both neighbours."""

from collections.abc import Mapping

from ..axes import Value
from ..card import Card, Shape
from ..errors import Unsupported
from .base import Family, Point
from .grid import Grid


class Exchange(Family):
    baseline = "exchange/cooperative"
    launch_bounds = Grid.launch_bounds
    defaults: Mapping[str, Value] = {
        **Family.defaults,
        "payload_bytes": 4,
        "dimensions": 1,
    }

    def headline(self, card: Card) -> dict[str, int]:
        return {"Neighbours in a grid": card.sm_count}

    def shape(self, point: Point, card: Card) -> Shape:
        if not point["payload_bytes"]:
            raise Unsupported("an exchange needs a payload of at least 4 bytes")
        return super().shape(point, card)

    def examples(self) -> list[Point]:
        return [
            {"participants": 3, "threads": 40, "payload_bytes": 200},
            {"participants": 2, "threads": 64},
            {"participants": 1, "threads": 32},
            {"participants": 5, "threads": 32},
        ]
