"""Blocks in a ring pass halo words to both neighbours."""

from .base import Card, Family, Point, Shape, Unsupported, common


class Exchange(Family):
    baseline = "exchange/cooperative"
    use_case = "Neighbours in a grid"
    axes = Family.axes | common("rounds_per_launch", "dimensions", payload_bytes=4)

    def shape(self, point: Point, card: Card) -> Shape:
        if not point["payload_bytes"]:
            raise Unsupported("an exchange needs a payload of at least 4 bytes")
        return super().shape(point, card)
