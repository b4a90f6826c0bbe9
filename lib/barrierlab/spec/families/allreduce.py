"""Every thread of a grid gives a value and gets the sum, minimum or maximum."""

from .base import Card, Family, Point, Shape, Unsupported, common


class Allreduce(Family):
    baseline = "allreduce/cooperative"
    use_case = "A grid, with a sum, min or max"
    axes = Family.axes | common("rounds_per_launch", "dimensions")

    def shape(self, point: Point, card: Card) -> Shape:
        if point["threads"] % card.warp_size:
            raise Unsupported(f"needs whole warps, and {point['threads']} threads are not")
        if point["payload_bytes"]:
            raise Unsupported("passes one value of its dtype, and no other payload")
        return super().shape(point, card)
