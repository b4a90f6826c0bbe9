"""Some blocks of a split-K tile signal a counter, and the others wait on it."""

from collections.abc import Mapping

from ..axes import Axis, Value, upto
from ..card import Card, Shape
from ..errors import Unsupported
from .base import Point
from .last_block import LastBlock


class Dependency(LastBlock):
    baseline = "dependency/cutlass"
    axes: Mapping[str, Axis] = {**LastBlock.axes, "waiters": Axis(upto(65535, 1))}
    defaults: Mapping[str, Value] = {
        **LastBlock.defaults,
        "waiters": 1,
        "rounds_per_launch": "steady",
    }

    def headline(self, card: Card) -> dict[str, int]:
        return {"Blocks that signal a waiting block": card.sm_count}

    def shape(self, point: Point, card: Card) -> Shape:
        # The roles swap between rounds, so either party may be the one that waits.
        most = max(point["waiters"], point["splits"] - point["waiters"])
        if point["waiters"] >= point["splits"] or most > point.get("max_waiters", most):
            raise Unsupported(f"needs fewer waiters than splits, and max_waiters of {most} or more")
        return super().shape(point, card)

    def uses_per_round(self, point: Point) -> int:
        return 2 if point["rounds_per_launch"] == "steady" else 1

    def examples(self) -> list[Point]:
        return [*super().examples(), {"participants": 5, "threads": 40, "splits": 5, "waiters": 2}]
