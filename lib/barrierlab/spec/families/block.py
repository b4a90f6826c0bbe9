"""The threads of one block meet, all together or in groups of warps."""

from collections.abc import Mapping

from ..axes import Axis, Value, upto
from ..card import Card, Shape
from ..errors import Unsupported
from .base import Point
from .onchip import OnChip


class Block(OnChip):
    baseline = "block/syncthreads"
    has_choice_of_ordering = True
    participants_are = "threads"
    axes: Mapping[str, Axis] = {
        **OnChip.axes,
        "groups": Axis(upto(8, 1)),  # equal groups of the threads, each with its own barrier
    }
    defaults: Mapping[str, Value] = {
        **OnChip.defaults,
        "work_ns": 0,
        "groups": 1,
        "shared_traffic": "none",
    }

    def headline(self, card: Card) -> dict[str, int]:
        return {"Threads of a block": 256}

    def default_participants(self, card: Card) -> list[int]:
        return [64, 256, 1024]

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

    def examples(self) -> list[Point]:
        return [
            {"participants": 64},
            {"participants": 40},
            {"participants": 128, "groups": 2},
            {"participants": 1},
        ]
