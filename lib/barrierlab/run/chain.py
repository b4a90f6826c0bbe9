"""Trials whose rounds are a chain of kernels, in a stream or in a graph."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..spec.plan import Trial
from .runner import Reading, Runner, memory
from .traffic import held

STEPS, WARM_UP = 128, 16


class Chain(Runner):
    functions = ("bl_check", "bl_time")
    max_rounds = STEPS

    def __init__(self, trial: Trial, binary: Path, seed: int) -> None:
        super().__init__(trial, binary, seed)
        self._graphs: dict[str, Callable[[], None]] = {}

    def _queue(self, purpose: str) -> None:
        function = self.module.function("bl_check" if purpose == "check" else "bl_time")
        run, axes = self.arguments(0, WARM_UP + STEPS)
        sample = int(run["sample"])
        if purpose != "tail":
            run["round_ends"] = 0
        for step in range(WARM_UP + STEPS + 1):
            run["first_round"] = step
            run["sample"] = sample if step in (WARM_UP, WARM_UP + STEPS) else 0
            function.launch(self.shape, [run, axes], self.gpu.stream(), self.launch_mode)

    def _play(self, purpose: str) -> None:
        self.reset()
        on = self.gpu.stream()
        if self.launch_mode == "stream":
            # A check needs no gate, and under a sanitizer, whose launches wait, could not pass one.
            with held([] if purpose == "check" else [on]):
                self._queue(purpose)
        else:
            if purpose not in self._graphs:
                self._graphs[purpose] = self.gpu.capture(on, lambda: self._queue(purpose))
            self._graphs[purpose]()
        self.finish(WARM_UP + STEPS, tracks_progress=False)

    def check(self) -> None:
        self._play("check")

    def time(self, rounds: int, placement: int) -> Reading:
        self._play("time")
        ns, _, _, traffic_per_ns = self.reading(STEPS)
        # Steps run on any SM, and SMs' clocks are not aligned: count at the nominal rate.
        return Reading(ns, ns * self.gpu.card.clock_mhz / 1000, np.nan, traffic_per_ns)

    def round_cycles(self, rounds: int, placement: int) -> np.ndarray:
        self._play("tail")
        ends_ns = self.gpu.read(memory(0).round_ends, "u4", WARM_UP + STEPS + 1)[WARM_UP:]
        return np.diff(ends_ns) * (self.gpu.card.clock_mhz / 1000)


def runner_for(trial: Trial, binary: Path, seed: int) -> Runner:
    return (Chain if trial.header.family.is_kernel_boundary else Runner)(trial, binary, seed)
