"""Timing a hand-off. The harness's round is a turn for every group; the figure is for one turn."""

from dataclasses import replace

import numpy as np

from ..summary import Reading
from .runner import Runner


class HandoffRunner(Runner):
    def sample(self, rounds: int, placement: int) -> Reading:
        groups: int = self.point["participants"]
        lap = super().sample(max(rounds // groups, 16), placement)
        return replace(lap, ns=lap.ns / groups, cycles=lap.cycles / groups)

    def round_cycles(self, rounds: int, placement: int) -> np.ndarray:
        groups: int = self.point["participants"]
        return super().round_cycles(rounds, placement) / groups
