"""Every block of a grid meets every other."""

from collections.abc import Mapping

from ..axes import Value
from ..card import Card
from .base import Family


class Grid(Family):
    baseline = "grid/cooperative"
    has_choice_of_ordering = True
    defaults: Mapping[str, Value] = {
        **Family.defaults,
        "work_ns": 0,
        "rounds_per_launch": "steady",
        "grids": 1,
        "dimensions": 1,
        "placement": "varied",
    }

    def headline(self, card: Card) -> dict[str, int]:
        return {
            "A grid, one block per SM": card.sm_count,
            "A grid at full occupancy": card.resident_blocks(256),
        }

    def default_participants(self, card: Card) -> list[int]:
        return sorted({2, max(card.sm_count // 4, 2), card.sm_count})
