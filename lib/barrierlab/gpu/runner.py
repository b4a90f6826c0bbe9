"""Launching one trial: checking it, sampling its time, and reading its tail."""

from contextlib import nullcontext
from functools import cache
from pathlib import Path

import cupy
import numpy as np

from ..errors import LabError, Unsupported
from ..faults import describe_fault, describe_hang
from ..plan import Trial
from ..sources import filled, struct_dtype
from ..summary import Reading
from . import driver
from .gate import gate, held
from .traffic import TRAFFIC_CARVEOUT, TRAFFIC_THREADS

RUN, FAULT, SAMPLE = (struct_dtype("harness/run.cuh", name) for name in ("Run", "Fault", "Sample"))
PILOT_ROUNDS = 64
TAIL_ROUNDS = 1024
MAX_STATE_BYTES = 1 << 28
MAX_PLACEMENT = 1 << 24
_GUARD_BYTES = 4096  # room below the state for the neighbouring traffic


class Violation(LabError):
    """The harness saw the barrier break its promise."""


class Memory:
    """What one grid works in. Trials take turns with it, so contenders get the same addresses."""

    def __init__(self) -> None:
        self.arena = cupy.empty(_GUARD_BYTES + MAX_PLACEMENT + MAX_STATE_BYTES, "u1")
        self.payload = cupy.empty(0, "u1")
        self._records = cupy.empty(1 << 20, "u1")
        self.fault = self._records.data.ptr
        self.sample, self.round_ends, self.progress = (self.fault + n for n in (256, 512, 8192))

    def reserve(self, payload_bytes: int) -> None:
        if payload_bytes > self.payload.size:
            try:
                self.payload = cupy.empty(1 << payload_bytes.bit_length(), "u1")
            except cupy.cuda.memory.OutOfMemoryError:
                raise Unsupported(f"the card has no room for {payload_bytes} B") from None


@cache
def memory(grid: int) -> Memory:
    return Memory()


class Runner:
    """A trial whose rounds are a loop inside one kernel."""

    kernels: tuple[str, ...] = ("bl_check", "bl_time", "bl_tail")
    max_rounds = 20_000

    def __init__(self, trial: Trial, cubin: Path, seed: int) -> None:
        self.trial, self.point, self.seed = trial, trial.point, seed
        self.shape = trial.shape(driver.card())
        self.grids = range(self.point.get("grids", 1))
        self.use(driver.load(cubin))
        self.state_bytes, self._alignment = map(
            int, driver.read(self.module.address("bl_state_layout"), "u8", 2)
        )
        if self.state_bytes > MAX_STATE_BYTES:
            raise Unsupported(f"its State has {self.state_bytes} B; the limit is {MAX_STATE_BYTES}")
        self.surroundings = 0
        self._offset = self._rounds_run = 0
        family = trial.header.family
        self._axes = filled(struct_dtype(family.harness, "Axes"), family.run_time_axes(self.point))
        gate()
        for grid in self.grids:
            memory(grid).reserve(self.shape.payload_bytes)

    def use(self, module: driver.Module) -> None:
        """Takes the kernels from this module from now on. Unsupported if they cannot all fit."""
        self.module = module
        carveout = TRAFFIC_CARVEOUT if self.point["traffic"] != "none" else -1  # the default
        for name in self.kernels:
            module.kernel(name).set("PREFERRED_SHARED_MEMORY_CARVEOUT", carveout)
        self._refuse_unless_resident()

    def _refuse_unless_resident(self) -> None:
        card, shape = driver.card(), self.shape
        room = min(self.module.kernel(name).resident_blocks(shape) for name in self.kernels)
        beside = ""
        if self.point["traffic"] != "none":
            room -= card.sm_count * -(-TRAFFIC_THREADS // shape.threads)
            beside = " beside the background traffic"
        if (blocks := shape.blocks * len(self.grids)) > room:
            raise Unsupported(
                f"{blocks} blocks of {shape.threads} threads cannot be resident: "
                f"at most {max(room, 0)} fit{beside}"
            )

    def state(self, grid: int = 0) -> int:
        return int(memory(grid).arena.data.ptr + _GUARD_BYTES + self._offset)

    def reset(self, placement: int = 0) -> None:
        """Zeroes a fresh state at this offset, unless the point pins it elsewhere."""
        pinned = self.point.get("placement", "varied")
        offset = placement if pinned == "varied" else pinned
        self._offset, self._rounds_run = offset - offset % self._alignment, 0
        for grid in self.grids:
            own, on = memory(grid), driver.stream(grid)
            driver.zero(self.state(grid), self.state_bytes, on)
            driver.zero(own.fault, own.progress - own.fault + 4 * self.point["participants"], on)
            if self.shape.payload_bytes:
                driver.zero(own.payload.data.ptr, self.shape.payload_bytes, on)

    def arguments(self, first_round: int, rounds: int, grid: int = 0) -> list[np.ndarray]:
        own = memory(grid)
        fields = self.trial.run_fields(driver.card().clock_mhz) | {
            "state": self.state(grid),
            "payload": own.payload.data.ptr,
            "progress": own.progress,
            "fault": own.fault,
            "sample": own.sample,
            "round_ends": own.round_ends,
            "surroundings": self.surroundings,
            "first_round": first_round,
            "rounds": rounds,
            "seed": self.seed,
        }
        return [filled(RUN, fields), self._axes]

    def run(self, kernel: str, rounds: int) -> None:
        """Runs further rounds on the state as it stands. Raises Violation or KernelLost."""
        together = len(self.grids) > 1
        with held(map(driver.stream, self.grids)) if together else nullcontext():
            for grid in self.grids:
                arguments = self.arguments(self._rounds_run, rounds, grid)
                self.module.kernel(kernel).launch(
                    self.shape, arguments, driver.stream(grid), self.trial.header.launch
                )
        self.finish(rounds, tracks_progress=kernel == "bl_check")

    def finish(self, rounds: int, *, tracks_progress: bool) -> None:
        asked_s = 2e-9 * rounds * (self.point["skew_ns"] + self.point.get("work_ns", 0))
        where = (lambda: f": {describe_hang(self.progress())}") if tracks_progress else str
        for grid in self.grids:
            driver.wait(driver.stream(grid), driver.HANG_S + asked_s, where)
            if (fault := driver.read(memory(grid).fault, FAULT)[0])["kind"]:
                raise Violation(describe_fault(fault))
        self._rounds_run += rounds

    def progress(self) -> np.ndarray:
        """The checked rounds that each participant of the first grid has entered."""
        return driver.read(memory(self.grids[0]).progress, "u4", self.point["participants"])

    def check(self) -> None:
        """Two launches with no reset between them; the odd count leaves every phase flipped."""
        self.reset()
        for rounds in (37, 27):
            self.run("bl_check", rounds)

    def sample(self, rounds: int, placement: int) -> Reading:
        self.reset(placement)
        self.run("bl_time", rounds)
        return self.reading(rounds)

    def reading(self, rounds: int) -> Reading:
        samples = np.concatenate([driver.read(memory(grid).sample, SAMPLE) for grid in self.grids])
        if samples["start_ns"].max() > samples["end_ns"].min() and rounds > PILOT_ROUNDS:
            raise Unsupported("the card ran the grids one after another, not at once")
        sample = dict(zip(SAMPLE.names or (), samples[0].item(), strict=True))
        ns = max(sample["end_ns"] - sample["start_ns"], 1)  # a pilot may end within one tick
        return Reading(
            ns=ns / rounds,
            cycles=(sample["end_cycles"] - sample["start_cycles"]) % 2**32 / rounds,
            setup_cycles=sample["setup_cycles"],
            traffic_per_ns=(sample["end_traffic"] - sample["start_traffic"]) / ns,
        )

    def round_cycles(self, rounds: int, placement: int) -> np.ndarray:
        """The length of single rounds, after a warm-up."""
        rounds = int(np.clip(2 * rounds, 128, TAIL_ROUNDS))
        self.reset(placement)
        self.run("bl_tail", rounds)
        return np.diff(driver.read(memory(0).round_ends, "u4", rounds))[rounds // 8 :]
