"""Kernel boundaries: each round is a launch."""

from ..card import Card
from .base import Family
from .grid import Grid


class Launch(Grid):
    baseline = "launch/stream"
    is_kernel_boundary = True
    has_choice_of_ordering = False
    entry_points = "harness/launch_kernels.cuh"
    defaults = Family.defaults

    def headline(self, card: Card) -> dict[str, int]:
        return {"A grid that can end its kernel": card.sm_count}
