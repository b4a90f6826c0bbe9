"""Every thread of a grid gives a value and gets the sum, minimum or maximum."""

from .base import Card, Family, Point, Shape, Unsupported, common


class Allreduce(Family):
    baseline = "allreduce/cooperative"
    use_case = "A grid, with a sum, min or max"
    axes = Family.axes | common("rounds_per_launch", "dimensions")
    checked_points: tuple[Point, ...] = (
        {"participants": 3, "threads": 64},
        {"participants": 3, "threads": 128, "dtype": "int32"},
        {"participants": 2, "threads": 64, "dtype": "float64", "op": "exact_sum"},
        {"participants": 5, "threads": 64, "dtype": "uint64"},
        {"participants": 3, "threads": 64, "dtype": "float32x8"},
        {"participants": 2, "threads": 320, "op": "argmin"},
    )

    def shape(self, point: Point, card: Card) -> Shape:
        if point["threads"] % card.warp_size:
            raise Unsupported(f"needs whole warps, and {point['threads']} threads are not")
        if point["payload_bytes"]:
            raise Unsupported("passes one value of its dtype, and no other payload")
        return super().shape(point, card)
