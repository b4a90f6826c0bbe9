"""Launching a team task on every rank. All ranks run the same sampling loop, in step."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from ..run import Launcher
from ..run.runner import Memory, Reading, Runner, memory
from ..spec.errors import KernelLost, Unsupported, Violation
from ..spec.families import Point
from ..spec.families.team import nth_team, world_size
from ..spec.plan import Task
from ..spec.sources import with_includes
from .job import MpiJob
from .topology import require_links, sharing
from .world import world

# Ranks that share a GPU wait for each other's time slices in every round.
SLICED_ROUNDS, SLICED_ROUND_S = (7, 5), 0.5
_job = cache(MpiJob)  # tasks take turns only if they have the very same one


def launcher(task: Task) -> Launcher:
    """Raises Unsupported if no job for this task can start here."""
    ranks = world_size(task.point)
    if task.header.needs == "nvshmem" and ranks != task.point["participants"]:
        raise Unsupported("is wrapped for the world team only")
    job = _job(task.point["transport"], ranks)
    job.command()
    return job.iterate, RankRunner


def members(point: Point) -> set[int]:
    return {pe for index in range(point["teams"]) for pe in nth_team(point, index)}


class RankRunner(Runner):
    def __init__(self, task: Task, binary: Path, seed: int) -> None:
        from . import heaps  # it imports CuPy, which only the ranks need

        transport, header = task.point["transport"], task.header
        sources = with_includes([header.path], header.options).values()
        adds = any(re.search(r"[.>]atomic_add\b", text) for text in sources)
        require_links(heaps.placements(), transport, atomics=adds)
        self._sharing = sharing(heaps.placements())
        self._heap = heaps.heap(transport, Memory.arena_bytes)
        super().__init__(task, self._heap.connect(binary), seed)
        if transport == "nvshmem":
            # NVSHMEM asks for a collective launch of any kernel that waits: a cooperative one, by
            # every PE. Its own function for that takes no kernel that was compiled at run time.
            self.launch_mode = "cooperative"

    def state(self, grid: int = 0) -> int:
        return int(self._heap.base + super().state(grid) - memory(grid).arena.ptr)

    def run(self, function: str, rounds: int) -> None:
        self.gpu.wait(self.gpu.stream())  # no peer may write to a state that is still being zeroed
        world().start(self._rounds_run)
        super().run(function, rounds)

    def finish(self, rounds: int, *, tracks_progress: bool) -> None:
        trouble, entered = None, None
        try:
            if self._sharing:
                self.gpu.wait(self.gpu.stream(), self.gpu.hang_s + rounds * SLICED_ROUND_S)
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
