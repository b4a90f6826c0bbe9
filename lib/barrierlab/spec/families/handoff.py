"""Warpgroups take turns, in order and one at a time. Times are for one hand-off."""

from .base import Axis, Card, Point, Shape, upto
from .onchip import ONE_BLOCK_AXES, WARPGROUP, OnChip, with_arguments

# Out of order, so that a barrier that mistakes a group for its id is caught.
_IDS = {
    "user": ("bl::UserIds", (6, 4, 7, 0, 2, 5, 1, 3)),
    "reserved": ("bl::ReservedIds", (6, 4, 1, 15, 2, 7, 3, 5)),
}


class Handoff(OnChip):
    baseline = "handoff/notify_all"
    participants_are = "warpgroups"
    use_case, usual_size, sizes = "Warpgroups, taking turns", 8, (2, 4, 8)
    axes = ONE_BLOCK_AXES | {
        "ids": Axis(words=tuple(_IDS)),  # which named barriers the groups wait on
        "tile_turns": Axis(upto(1024)),  # turns between a set-up and its drain; 0 for all
    }

    def complete(self, point: Point) -> Point:
        return {**point, "threads": WARPGROUP * point["participants"]}

    def shape(self, point: Point, card: Card) -> Shape:
        slots = point["participants"] * max(point["payload_bytes"], 4 * WARPGROUP)
        return self.with_shared_traffic(Shape(1, point["threads"], shared_bytes=slots), point, card)

    def subject(self, barrier: str, point: Point) -> str:
        groups, (kind, ids) = point["participants"], _IDS[point["ids"]]
        turns = with_arguments(barrier, with_arguments(kind, *ids[:groups]))
        return self.trial_type(point, turns, groups, point["tile_turns"])

    def uses_per_round(self, point: Point) -> int:
        return int(point["participants"])
