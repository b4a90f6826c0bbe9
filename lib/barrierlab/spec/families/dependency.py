"""Some blocks of a split-K tile signal a counter, and the others wait on it."""

from .base import Axis, Card, Point, Shape, Unsupported, common, upto
from .last_block import LastBlock


class Dependency(LastBlock):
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
