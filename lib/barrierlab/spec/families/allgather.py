"""Every block gives a slice of `payload_bytes`, and gets the whole vector in shared memory."""

from dataclasses import replace

from .base import Card, Family, Point, Shape, Unsupported, common


class Allgather(Family):
    baseline = "allgather/cooperative"
    use_case = "A grid, with a whole vector"
    launch_bounds = "__launch_bounds__(BL_PAYLOAD_THREADS, BL_LARGEST_BLOCKS_PER_SM)"
    axes = Family.axes | common("rounds_per_launch", payload_bytes=16)

    def shape(self, point: Point, card: Card) -> Shape:
        size = point["payload_bytes"]
        if not size or (size % 8 and point.get("dtype") == "uint64"):
            raise Unsupported(f"a slice is one or more whole elements, and {size} bytes are not")
        if point["threads"] % card.warp_size:
            raise Unsupported(f"needs whole warps, and {point['threads']} threads are not")
        shared_bytes = max(point["participants"] * size, point.get("shared_bytes", 0))
        return replace(super().shape(point, card), shared_bytes=shared_bytes)
