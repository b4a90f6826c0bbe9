"""Launching a team trial on every rank. All ranks run the same contest, in step."""

import re
from pathlib import Path

import numpy as np

from ..errors import Unsupported
from ..families.team import members
from ..plan import Trial
from ..ranks.topology import require_links, sharing
from ..ranks.world import world
from ..sources import with_includes
from ..summary import Reading
from ..worker import KernelLost
from . import driver, fabric
from .runner import Runner, Violation, memory

# Ranks that share a GPU wait for each other's time slices in every round.
SLICED_ROUNDS, SLICED_ROUND_S = (7, 5), 0.5


def runner(trial: Trial, cubin: Path, seed: int) -> Runner:
    return (Runner if trial.point["transport"] == "blocks" else RankRunner)(trial, cubin, seed)


class RankRunner(Runner):
    def __init__(self, trial: Trial, cubin: Path, seed: int) -> None:
        transport, sources = trial.point["transport"], with_includes([trial.header.path]).values()
        adds = any(re.search(r"[.>]atomic_add\b", text) for text in sources)
        require_links(fabric.seats(), transport, atomics=adds)
        self._sharing = sharing(fabric.seats())
        self._heap = fabric.heap(transport, memory(0).arena.size)
        super().__init__(trial, self._heap.connect(cubin), seed)

    def state(self, grid: int = 0) -> int:
        return int(self._heap.base + super().state(grid) - memory(grid).arena.data.ptr)

    def run(self, kernel: str, rounds: int) -> None:
        driver.wait(driver.stream())  # no peer may write to a state that is still being zeroed
        world().start(self._rounds_run)
        super().run(kernel, rounds)

    def finish(self, rounds: int, *, tracks_progress: bool) -> None:
        trouble, entered = None, None
        try:
            if self._sharing:
                driver.wait(driver.stream(), driver.HANG_S + rounds * SLICED_ROUND_S)
            super().finish(rounds, tracks_progress=False)
        except (Violation, KernelLost) as error:
            trouble = error
        can_read = getattr(trouble, "status", "") != "failed"
        if tracks_progress and can_read and world().rank in members(self.point):
            entered = int(self.progress().max())
        world().settle(trouble, entered)

    def check(self) -> None:
        if not self._sharing:
            return super().check()
        self.reset()
        for rounds in SLICED_ROUNDS:
            self.run("bl_check", rounds)
        raise Unsupported(
            f"passed {sum(SLICED_ROUNDS)} checked rounds, but is not timed: ranks "
            f"{self._sharing[0]} and {self._sharing[1]} share a GPU, which time-slices them"
        )

    # All ranks take the timer's readings, so that all decide alike when to stop sampling.
    def reading(self, rounds: int) -> Reading:
        own = super().reading(rounds) if world().rank == self.point["first"] else None
        timers: Reading = world().gather(own)[self.point["first"]]
        return timers

    def round_cycles(self, rounds: int, placement: int) -> np.ndarray:
        own = super().round_cycles(rounds, placement)
        timers: np.ndarray = world().gather(own)[self.point["first"]]
        return timers
