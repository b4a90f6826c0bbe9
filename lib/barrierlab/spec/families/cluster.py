"""The blocks of a cluster meet, and read each other's shared memory."""

from .base import Axis, Card, Point, Shape, Unsupported, common, upto
from .onchip import OnChip

MAX_CLUSTER = 16


class Cluster(OnChip):
    baseline = "cluster/cooperative"
    scope = "cluster"
    has_choice_of_ordering = True
    # Without the attribute, each arrive and wait first asks whether the launch has clusters.
    launch_bounds = f"{OnChip.launch_bounds} __cluster_dims__()"
    use_case, usual_size, sizes = "Blocks of a cluster", 8, (2, 8)
    # Several `clusters` run at once, each with its own barrier.
    axes = OnChip.axes | common("work_ns", threads=256) | {"clusters": Axis(upto(4096, 1))}

    def shape(self, point: Point, card: Card) -> Shape:
        size, threads = point["participants"], point["threads"]
        if size > MAX_CLUSTER:
            raise Unsupported(f"a cluster has at most {MAX_CLUSTER} blocks, not {size}")
        halves = 2 * max(point["payload_bytes"], 4 * threads)
        shape = Shape(size * point["clusters"], threads, shared_bytes=halves, cluster=size)
        return self.with_shared_traffic(shape, point, card)

    def subject(self, barrier: str, point: Point) -> str:
        return self.trial_type(point, barrier, point["threads"])
