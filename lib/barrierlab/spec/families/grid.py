"""Families in which the blocks of a grid meet. The report keeps this order."""

from dataclasses import replace

from .base import Axis, Card, Family, Point, Shape, Unsupported, common, upto

MAX_TILES = 1024


class Grid(Family):
    """Every block of a grid meets every other."""

    baseline = "grid/cooperative"
    has_choice_of_ordering = True
    axes = Family.axes | common("work_ns", "rounds_per_launch", "grids", "dimensions", "placement")

    def headline(self, card: Card) -> dict[str, int]:
        full = card.resident_blocks(256)
        return {"A grid, one block per SM": card.sm_count, "A grid at full occupancy": full}

    def default_participants(self, card: Card) -> list[int]:
        return sorted({2, max(card.sm_count // 4, 2), card.sm_count})


class Launch(Family):
    """Kernel boundaries: each round is a launch."""

    baseline = "launch/stream"
    use_case, sizes = "A grid that can end its kernel", (2, 32, 0)
    is_kernel_boundary = True


class Allgather(Family):
    """Every block gives a slice of `payload_bytes`, and gets the whole vector in shared memory."""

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


class LaunchAllgather(Allgather):
    """An all-gather by kernel boundary. With more `shared_bytes`, fewer blocks wait on an SM."""

    baseline = "launch_allgather/dependent"
    is_kernel_boundary = True
    axes = Family.axes | common(payload_bytes=16) | {"shared_bytes": Axis(upto(1 << 18), default=0)}


class Allreduce(Family):
    """Every thread of a grid gives a value and gets the sum, minimum or maximum."""

    baseline = "allreduce/cooperative"
    use_case = "A grid, with a sum, min or max"
    axes = Family.axes | common("rounds_per_launch", "dimensions")

    def shape(self, point: Point, card: Card) -> Shape:
        if point["threads"] % card.warp_size:
            raise Unsupported(f"needs whole warps, and {point['threads']} threads are not")
        if point["payload_bytes"]:
            raise Unsupported("passes one value of its dtype, and no other payload")
        return super().shape(point, card)


class ClusterAllreduce(Allreduce):
    """The all-reduce trial, on a grid that is one cluster."""

    baseline = "cluster_allreduce/cooperative"
    use_case, usual_size, sizes = "Blocks of a cluster, with a sum", 8, (2, 8)
    scope = "cluster"
    axes = Family.axes

    def shape(self, point: Point, card: Card) -> Shape:
        return replace(super().shape(point, card), cluster=point["participants"])


class LastBlock(Family):
    """The blocks of a split-K tile arrive, and the last one finishes it."""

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


class Dependency(LastBlock):
    """Some blocks of a split-K tile signal a counter, and the others wait on it."""

    baseline = "dependency/cutlass"
    use_case = "Blocks that signal a waiting block"
    axes = LastBlock.axes | common("rounds_per_launch")
    axes |= {"waiters": Axis(upto(4096, 1), default=1)}

    def shape(self, point: Point, card: Card) -> Shape:
        # The roles swap between rounds, so either party may be the one that waits.
        most = max(point["waiters"], point["splits"] - point["waiters"])
        if point["waiters"] >= point["splits"] or most > point.get("max_waiters", most):
            raise Unsupported(f"needs fewer waiters than splits, and max_waiters of {most} or more")
        return super().shape(point, card)

    def uses_per_round(self, point: Point) -> int:
        return 2 if point["rounds_per_launch"] == "steady" else 1


class Exchange(Family):
    """Blocks in a ring pass halo words to both neighbours."""

    baseline = "exchange/cooperative"
    use_case = "Neighbours in a grid"
    axes = Family.axes | common("rounds_per_launch", "dimensions", payload_bytes=4)

    def shape(self, point: Point, card: Card) -> Shape:
        if not point["payload_bytes"]:
            raise Unsupported("an exchange needs a payload of at least 4 bytes")
        return super().shape(point, card)
