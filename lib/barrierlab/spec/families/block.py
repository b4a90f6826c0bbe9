"""The threads of one block meet, all together or in groups of warps."""

from .base import Axis, Card, Point, Shape, Unsupported, common, upto
from .onchip import ONE_BLOCK_AXES, OnChip


class Block(OnChip):
    baseline = "block/syncthreads"
    has_choice_of_ordering = True
    participants_are = "threads"
    use_case, usual_size, sizes = "Threads of a block", 256, (64, 256, 1024)
    # The threads form equal `groups`, each with its own barrier.
    axes = ONE_BLOCK_AXES | common("work_ns") | {"groups": Axis(upto(8, 1))}

    def complete(self, point: Point) -> Point:
        return {**point, "threads": point["participants"]}

    def shape(self, point: Point, card: Card) -> Shape:
        threads, groups = point["threads"], point["groups"]
        if groups > 1 and threads % (groups * card.warp_size):
            raise Unsupported(f"{threads} threads do not make {groups} groups of whole warps")
        shape = Shape(1, threads, shared_bytes=2 * threads * max(point["payload_bytes"], 4))
        return self.with_shared_traffic(shape, point, card)

    def subject(self, barrier: str, point: Point) -> str:
        return self.trial_type(point, barrier, point["threads"], point["groups"])
