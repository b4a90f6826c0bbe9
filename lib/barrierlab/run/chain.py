"""Tasks that are timed as a chain of launches: kernel boundaries, and whole launches."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ..spec.plan import Task
from .runner import SAMPLE, Reading, Runner, memory
from .traffic import held

# A barrier may spend its first rounds on choosing its routes.
WARM_UP_ROUNDS = 40


class Chain(Runner):
    """Only the two ends of a timed chain read the clock; the rest are the bare kernel."""

    functions = ("bl_check", "bl_step", "bl_clocked_step")

    def __init__(self, task: Task, binary: Path, seed: int) -> None:
        super().__init__(task, binary, seed)
        self._step_rounds: int = self.point.get("rounds_per_launch", 1)
        steps = int(np.clip(4096 // (self._step_rounds + 1), 8, 128))
        self._first = max(steps // 8, WARM_UP_ROUNDS // max(self._step_rounds, 1))
        self._last = self._first + steps
        self._graphs: dict[tuple[str, int], Callable[[], None]] = {}

    def _queue(self, name: str) -> None:
        run, axes = self.arguments(0, self._step_rounds)
        middle = self.module.function(name)
        end = self.module.function("bl_clocked_step") if name == "bl_step" else middle
        for step in range(self._last + 1):
            run["first_round"] = step * self._step_rounds
            run["sample"] = memory(0).round_ends + step * SAMPLE.itemsize
            function = end if step in (self._first, self._last) else middle
            function.launch(self.shape, [run, axes], self.gpu.stream(), self.launch_mode)

    def _play(self, name: str, placement: int = 0) -> np.ndarray:
        """The Sample of each step after the warm-up."""
        self.reset(placement if self.task.is_whole_launch else 0)
        on, key = self.gpu.stream(), (name, self.state())
        if self.launch_mode == "stream":
            # A check needs no gate, and under a sanitizer, whose launches wait, could not pass one.
            with held([] if name == "bl_check" else [on]):
                self._queue(name)
        else:
            if key not in self._graphs:
                self._graphs[key] = self.gpu.capture(on, partial(self._queue, name))
            self._graphs[key]()
        self.finish(self._last * self._step_rounds, tracks_progress=False)
        return self.gpu.read(memory(0).round_ends, SAMPLE, self._last + 1)[self._first :]

    def check(self) -> None:
        if self.task.is_whole_launch:
            super().check()
        else:
            self._play("bl_check")

    def time(self, rounds: int, placement: int) -> Reading:
        first, *_, last = self._play("bl_step", placement)
        total_ns, traffic = (float(last[n] - first[n]) for n in ("end_ns", "end_traffic"))
        ns = total_ns / (self._last - self._first)
        # Steps run on any SM, and SMs' clocks are not aligned: count at the nominal rate.
        return Reading(ns, ns * self.gpu.card.clock_mhz / 1000, np.nan, traffic / total_ns)

    def round_cycles(self, rounds: int, placement: int) -> np.ndarray:
        ends_ns = self._play("bl_clocked_step", placement)["end_ns"]
        return np.diff(ends_ns) * (self.gpu.card.clock_mhz / 1000)


def runner_for(task: Task, binary: Path, seed: int) -> Runner:
    return (Chain if task.is_chain else Runner)(task, binary, seed)
