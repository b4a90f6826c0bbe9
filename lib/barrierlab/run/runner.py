"""Checking and timing one task, as a loop in one kernel or as a chain of launches."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..spec.errors import Unsupported, Violation
from ..spec.plan import Task
from ..spec.sources import filled, struct_dtype
from ..summary import SAMPLE_COUNTS
from .gpu import gpu
from .sampling import Contender, Row
from .traffic import TRAFFIC_CARVEOUT, held, traffic_control

RUN, FAULT, SAMPLE = (struct_dtype("harness/run.cuh", name) for name in ("Run", "Fault", "Sample"))
SAMPLE_NS, PILOT_ROUNDS, ROUNDS_STEP, TAIL_ROUNDS = 400_000, 64, 32, 1024
MAX_STATE_BYTES, MAX_PLACEMENT = 260 << 20, 1 << 24
CLOCK_MOVED = 0.02
WARM_UP_ROUNDS = 40  # a barrier may spend its first rounds on choosing its routes
_GUARD_BYTES = 4096  # room below the state for the neighbouring traffic
# By the value of `Violation` in harness/run.cuh.
_FAULTS = {
    1: "early release: participant {participant} left round {round} before {peer} had entered it",
    2: "stale data: after round {round}, participant {participant} read {seen:#x} "
    "where {peer} had written {expected:#x}",
    3: "wrong result: in round {round}, participant {participant} got {seen:#x}, not {expected:#x}",
    4: "out of order: in round {round}, participant {participant} saw turn {seen}, not {expected}",
    5: "stale data: in a timed round, block {participant} read other data than was written",
}


def describe_fault(fault: Mapping[str, Any]) -> str:
    return _FAULTS[int(fault["kind"])].format_map(fault)


def describe_hang(progress: np.ndarray) -> str:
    """Names the participant that is furthest behind, from the rounds that each has entered."""
    last = int(progress.argmin())
    if progress[last] == 0:
        return f"participant {last} never entered round 0"
    return f"participant {last} is stuck in round {progress[last] - 1}"


class Reading(NamedTuple):
    """One timed launch. Times are for one use of the barrier."""

    ns: float
    cycles: float
    setup_cycles: float = np.nan
    traffic_per_ns: float = 0.0


class Memory:
    """What one grid works in. Tasks take turns with it, so contenders get the same addresses."""

    arena_bytes = _GUARD_BYTES + MAX_PLACEMENT + MAX_STATE_BYTES

    def __init__(self) -> None:
        self.arena, self._records = gpu().allocate(self.arena_bytes), gpu().allocate(1 << 20)
        self.payload, self.fault = gpu().allocate(1), self._records.ptr
        self.sample, self.round_ends, self.progress = (self.fault + n for n in (256, 512, 16384))

    def reserve(self, payload_bytes: int) -> None:
        if payload_bytes > self.payload.mem.size:
            self.payload = gpu().allocate(1 << payload_bytes.bit_length())


@cache
def memory(grid: int) -> Memory:
    return Memory()


class Runner(Contender):
    """A task whose rounds are a loop inside one kernel."""

    functions: tuple[str, ...] = ("bl_check", "bl_time", "bl_tail")
    max_rounds = 20_000

    def __init__(self, task: Task, binary: Path, seed: int) -> None:
        self.task, self.point, self.seed, self.gpu = task, task.point, seed, gpu()
        self.shape, self.launch_mode = task.shape(self.gpu.card), task.header.launch
        self.grids = range(self.point.get("grids", 1))
        self.use(self.gpu.load(binary))
        self.registers = self.module.function("bl_minimal").attribute("NUM_REGS")
        layout = self.gpu.read(self.module.address("bl_state_layout"), "u8", 2)
        self.state_bytes, self._alignment = map(int, layout)
        if self.state_bytes > MAX_STATE_BYTES:
            raise Unsupported(f"its State has {self.state_bytes} B; the limit is {MAX_STATE_BYTES}")
        family = task.header.family
        self._axes = family.run_time_axes(self.point)
        self._uses, self._offset, self._rounds_run = family.uses_per_round(self.point), 0, 0
        lines = np.random.default_rng(seed).integers(MAX_PLACEMENT // 256, size=SAMPLE_COUNTS[-1])
        self.placements: list[int] = (256 * lines).tolist()
        self._readings: list[Reading] = []
        for grid in self.grids:
            memory(grid).reserve(self.shape.payload_bytes)

    def use(self, module: Any) -> None:
        """Takes the kernels from this module from now on. Unsupported if they cannot all fit."""
        self.module = module
        carveout = TRAFFIC_CARVEOUT if self.point["traffic"] != "none" else -1
        for name in self.functions:
            self.gpu.prefer_shared_memory(module.function(name).handle, carveout)
        shape, traffic = self.shape, self.task.traffic_blocks(self.gpu.card)
        room = min(self.module.function(name).resident_blocks(shape) for name in self.functions)
        beside = " beside the background traffic" if traffic else ""
        blocks = shape.blocks * len(self.grids)
        if blocks > room - traffic and not self.task.header.family.is_kernel_boundary:
            raise Unsupported(
                f"{blocks} blocks of {shape.threads} threads cannot be resident: "
                f"at most {max(room - traffic, 0)} fit{beside}"
            )

    def state(self, grid: int = 0) -> int:
        return int(memory(grid).arena.ptr + _GUARD_BYTES + self._offset)

    def reset(self, placement: int = 0) -> None:
        """Zeroes a fresh state at this offset, unless the point pins it elsewhere."""
        pinned = self.point.get("placement", "varied")
        offset = placement if pinned == "varied" else pinned
        self._offset, self._rounds_run = offset - offset % self._alignment, 0
        for grid in self.grids:
            own, on = memory(grid), self.gpu.stream(grid)
            self.gpu.zero(self.state(grid), self.state_bytes, on)
            self.gpu.zero(own.fault, own.progress - own.fault + 4 * self.point["participants"], on)
            self.gpu.zero(own.payload.ptr, self.shape.payload_bytes, on)

    def arguments(self, first_round: int, rounds: int, grid: int = 0) -> list[np.ndarray]:
        own = memory(grid)
        fields = self.task.run_fields(self.gpu.card.clock_mhz) | {
            "state": self.state(grid),
            "payload": own.payload.ptr,
            "progress": own.progress,
            "fault": own.fault,
            "sample": own.sample,
            "round_ends": own.round_ends,
            "traffic": traffic_control() if self.point["traffic"] != "none" else 0,
            "first_round": first_round,
            "rounds": rounds,
            "seed": self.seed,
        }
        return [filled(RUN, fields), self._axes]

    def run(self, function: str, rounds: int) -> None:
        """Runs further rounds on the state as it stands. Raises Violation or KernelLost."""
        if self._rounds_run and self.task.header.zeroed != "once":
            self.reset(self._offset)
        with held(map(self.gpu.stream, self.grids)) if len(self.grids) > 1 else nullcontext():
            for grid in self.grids:
                arguments = self.arguments(self._rounds_run, rounds, grid)
                launch = self.module.function(function).launch
                launch(self.shape, arguments, self.gpu.stream(grid), self.launch_mode)
        self.finish(rounds, tracks_progress=function == "bl_check")

    def finish(self, rounds: int, *, tracks_progress: bool) -> None:
        asked_s = 2e-9 * rounds * (self.point["skew_ns"] + self.point.get("work_ns", 0))
        where = (lambda: f": {describe_hang(self.progress())}") if tracks_progress else lambda: ""
        for grid in self.grids:
            self.gpu.wait(self.gpu.stream(grid), self.gpu.hang_s + asked_s, where)
            if (fault := self.gpu.read(memory(grid).fault, FAULT)[0])["kind"]:
                raise Violation(describe_fault(fault))
        self._rounds_run += rounds

    def progress(self) -> np.ndarray:
        """The checked rounds that each participant of the first grid has entered."""
        return self.gpu.read(memory(self.grids[0]).progress, "u4", self.point["participants"])

    def check(self) -> None:
        """Two launches with no reset between them; the odd count leaves every phase flipped."""
        self.reset()
        for rounds in (37, 27):
            self.run("bl_check", rounds)

    def time(self, rounds: int, placement: int) -> Reading:
        self.reset(placement)
        self.run("bl_time", rounds)
        return self.reading(rounds)

    def reading(self, rounds: int) -> Reading:
        samples = np.concatenate([self.gpu.read(memory(g).sample, SAMPLE) for g in self.grids])
        if samples["start_ns"].max() > samples["end_ns"].min() and rounds > PILOT_ROUNDS:
            raise Unsupported("the card ran the grids one after another, not at once")
        sample = dict(zip(SAMPLE.names or (), samples[0].item(), strict=True))
        ns = max(sample["end_ns"] - sample["start_ns"], 1)  # a pilot may end within one tick
        return Reading(
            ns=ns / (rounds * self._uses),
            cycles=(sample["end_cycles"] - sample["start_cycles"]) % 2**32 / (rounds * self._uses),
            setup_cycles=sample["setup_cycles"],
            traffic_per_ns=(sample["end_traffic"] - sample["start_traffic"]) / ns,
        )

    def round_cycles(self, rounds: int, placement: int) -> np.ndarray:
        """The length of single rounds, after a warm-up."""
        rounds = int(np.clip(2 * rounds, 128, TAIL_ROUNDS))
        self.reset(placement)
        self.run("bl_tail", rounds)
        ends = self.gpu.read(memory(0).round_ends, "u4", rounds)
        return np.diff(ends)[rounds // 8 :] / self._uses

    def prepare(self) -> None:
        self.check()
        uses = np.clip(SAMPLE_NS / self.time(PILOT_ROUNDS, 0).ns, PILOT_ROUNDS, self.max_rounds)
        self._rounds = ROUNDS_STEP * max(int(uses) // self._uses // ROUNDS_STEP, 1)

    def sample(self, turn: int) -> float:
        self._readings.append(self.time(self._rounds, self.placements[turn]))
        return self._readings[-1].ns

    def describe(self, row: Row) -> Row:
        ns, cycles, setup_cycles, traffic_per_ns = np.transpose(self._readings)
        q1, median, q3 = np.percentile(cycles, [25, 50, 75])
        slow, ghz, fast = np.percentile(cycles / ns, [10, 50, 90])
        tails = [self.round_cycles(self._rounds, placement) for placement in self.placements[:2]]
        p99 = np.percentile(tails, 99)
        columns: Row = {"cycles": median, "iqr_cycles": q3 - q1, "clock_mhz": 1000 * ghz}
        columns |= {"p99_cycles": p99, "p99_ns": p99 / ghz, "registers": self.registers}
        columns["setup_ns"] = np.median(setup_cycles) / ghz
        if (fast - slow) / ghz > CLOCK_MOVED:
            columns["note"] = f"{row['note']}; clock moved".lstrip("; ")
        if (traffic := self.point["traffic"]) != "none":
            per_microsecond = traffic == "atomics"
            columns["traffic_rate"] = np.median(traffic_per_ns) * (1000 if per_microsecond else 1)
        family = self.task.header.family
        return columns | family.figures(self.point, self.gpu.card, row["median_ns"])


class Chain(Runner):
    """Kernel boundaries and whole launches. Only the two ends of a timed chain read the clock."""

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

    def prepare(self) -> None:
        super().prepare()
        self._play("bl_clocked_step")  # so that its graph, too, is made before any traffic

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
    is_chain = task.header.family.is_kernel_boundary or task.is_whole_launch
    return (Chain if is_chain else Runner)(task, binary, seed)
