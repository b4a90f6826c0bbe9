"""Trials whose rounds are a chain of kernels, in a stream or in a graph."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..plan import Trial
from ..summary import Reading
from . import driver
from .gate import held
from .runner import Runner, memory

STEPS = 128
WARM_UP = 16


class Chain(Runner):
    kernels = ("bl_check", "bl_time")
    max_rounds = STEPS

    def __init__(self, trial: Trial, cubin: Path, seed: int) -> None:
        super().__init__(trial, cubin, seed)
        self._graphs: dict[str, Any] = {}

    def _refuse_unless_resident(self) -> None:
        """A kernel boundary takes a grid of any size."""

    def _queue(self, purpose: str) -> None:
        kernel = self.module.kernel("bl_check" if purpose == "check" else "bl_time")
        run, axes = self.arguments(0, WARM_UP + STEPS)
        sample = int(run["sample"])
        if purpose != "tail":
            run["round_ends"] = 0
        for step in range(WARM_UP + STEPS + 1):
            run["first_round"] = step
            run["sample"] = sample if step in (WARM_UP, WARM_UP + STEPS) else 0
            kernel.launch(self.shape, [run, axes], driver.stream(), self.trial.header.launch)

    def _play(self, purpose: str) -> None:
        self.reset()
        on = driver.stream()
        if self.trial.header.launch == "stream":
            # A check needs no gate, and under a sanitizer, whose launches wait, could not pass one.
            with held([] if purpose == "check" else [on]):
                self._queue(purpose)
        else:
            if purpose not in self._graphs:
                on.begin_capture()
                self._queue(purpose)
                self._graphs[purpose] = on.end_capture()
            self._graphs[purpose].launch(on)
        self.finish(WARM_UP + STEPS, tracks_progress=False)

    def check(self) -> None:
        self._play("check")

    def sample(self, rounds: int, placement: int) -> Reading:
        self._play("time")
        reading = self.reading(STEPS)
        # Steps run on any SM, and SMs' clocks are not aligned: count at the nominal rate.
        cycles = reading.ns * driver.card().clock_mhz / 1000
        return replace(reading, cycles=cycles, setup_cycles=np.nan)

    def round_cycles(self, rounds: int, placement: int) -> np.ndarray:
        self._play("tail")
        ends_ns = driver.read(memory(0).round_ends, "u4", WARM_UP + STEPS + 1)[WARM_UP:]
        return np.diff(ends_ns) * (driver.card().clock_mhz / 1000)
