"""Every block of a grid meets every other."""

from .base import Card, Family, common


class Grid(Family):
    baseline = "grid/cooperative"
    has_choice_of_ordering = True
    axes = Family.axes | common("work_ns", "rounds_per_launch", "grids", "dimensions", "placement")

    def headline(self, card: Card) -> dict[str, int]:
        full = card.resident_blocks(256)
        return {"A grid, one block per SM": card.sm_count, "A grid at full occupancy": full}

    def default_participants(self, card: Card) -> list[int]:
        return sorted({2, max(card.sm_count // 4, 2), card.sm_count})
