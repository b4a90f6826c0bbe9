"""The blocks of a cluster meet, and read each other's shared memory."""

from collections.abc import Mapping

from ..axes import Axis, Value, upto
from ..card import Card, Shape
from ..errors import Unsupported
from .base import Point
from .onchip import OnChip

MAX_CLUSTER = 16


class Cluster(OnChip):
    baseline = "cluster/cooperative"
    scope = "cluster"
    has_choice_of_ordering = True
    # Without the attribute, each arrive and wait first asks whether the launch has clusters.
    launch_bounds = f"{OnChip.launch_bounds} __cluster_dims__()"
    axes: Mapping[str, Axis] = {
        **OnChip.axes,
        "clusters": Axis(upto(4096, 1)),  # clusters at once, each with its own barrier
    }
    defaults: Mapping[str, Value] = {
        **OnChip.defaults,
        "threads": 256,
        "work_ns": 0,
        "clusters": 1,
    }

    def headline(self, card: Card) -> dict[str, int]:
        return {"Blocks of a cluster": 8}

    def default_participants(self, card: Card) -> list[int]:
        return [2, 8]

    def shape(self, point: Point, card: Card) -> Shape:
        size, threads = point["participants"], point["threads"]
        if size > MAX_CLUSTER:
            raise Unsupported(f"a cluster has at most {MAX_CLUSTER} blocks, not {size}")
        halves = 2 * max(point["payload_bytes"], 4 * threads)
        shape = Shape(size * point["clusters"], threads, shared_bytes=halves, cluster=size)
        return self.with_shared_traffic(shape, point, card)

    def subject(self, barrier: str, point: Point) -> str:
        return self.trial_type(point, barrier, point["threads"])

    def examples(self) -> list[Point]:
        return [
            {"participants": 2, "threads": 64},
            {"participants": 3, "threads": 34},
            {"participants": 2, "threads": 32, "clusters": 2},
        ]
