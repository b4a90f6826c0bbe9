"""Launching the harness around a barrier on the executor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..run.runner import FAULT, RUN, describe_fault, describe_hang
from ..spec.card import Card
from ..spec.plan import Task
from ..spec.sources import filled, struct_dtype
from .builds import Build, Target
from .executor import Buffer, Launch, Machine, Module, Outcome
from .exploring import Usage, zeros
from .scenarios import PERIOD, TIMED_OUT, Finding
from .traces import DEVICE_CODE, finding_of

MODELLED_CARD = Card("model", 90, 132, 2000, 2048, 32, 227 << 10, 50 << 20, "")
MAX_STATE_BYTES = 1 << 28
# Enough for the executor to outlast any wait that it can, and for a slow round by each thread.
_STEPS_TO_WAIT, _STEPS_PER_THREAD_ROUND = 20_000_000, 20_000
_MOVE = struct_dtype(str(DEVICE_CODE / "entries.cuh"), "Move")
_KIND_OFFSET = dict(FAULT.fields or ())["kind"][1]


def card_for(target: Target) -> Card:
    return replace(MODELLED_CARD, warp_size=target.warp_size)


def _words(size_bytes: int) -> np.ndarray:
    return zeros(-(-size_bytes // 4) * 4).view("u4")


class ModelBench:
    """One task under one seed. Each run draws its schedule from the seed and its own number."""

    def __init__(self, module: Module, task: Task, build: Build, seed: int, usage: Usage):
        self._module, self._first_task, self._target = module, task, build.target
        self._number = build.subjects.index(task.subject())
        self._seed, self._usage, self._runs = seed, usage, 0

    def reset(self) -> None:
        machine = self._machine = Machine(self._module, self._target.warp_size)
        layout = machine.variables[f"bl_layout_{self._number}"].array.view("u8")
        size, alignment, self._object_words = map(int, layout)
        if size > MAX_STATE_BYTES:
            raise Finding("unmodelled", f"its State has {size} B; the limit is {MAX_STATE_BYTES}")
        # A barrier may go by its address, so the seed decides the low bits of that too.
        offset = self._seed % 64 * max(alignment, 256)
        self._state = machine.buffer("state", _words(size), offset=offset)
        self._fault = machine.buffer("fault", np.zeros(1, FAULT), witness=True)
        self.switch_to(self._first_task)

    def switch_to(self, task: Task) -> None:
        """The same barrier at another size. Its state stays, and the harness starts afresh."""
        self._task = task
        self._shape = task.header.family.shape(task.point, card_for(self._target))
        self._payload = self._machine.buffer("payload", _words(self._shape.payload_bytes))
        self._progress = self._machine.buffer("progress", _words(1 << 16), witness=True)
        self._rounds_run = 0

    def _kept(self) -> list[Buffer]:
        """What may hold counters: the State, and any __device__ variables."""
        variables = self._machine.variables.values()
        return [self._state, *(each for each in variables if each.array.nbytes % 4 == 0)]

    def _pieces(self, words: np.ndarray) -> Iterator[tuple[Buffer, np.ndarray]]:
        """Each begins at a whole 64-bit word of `read_state`."""
        for buffer in self._kept():
            count = buffer.array.nbytes // 4
            yield buffer, words[:count]
            words = words[count + count % 2 :]

    def read_state(self) -> np.ndarray:
        pieces = [buffer.array.view("u4") for buffer in self._kept()]
        return np.concatenate([part for each in pieces for part in (each, _words(each.size % 2))])

    def write_state(self, words: np.ndarray) -> None:
        for buffer, piece in self._pieces(words):
            buffer.array.view("u4")[:] = piece

    def run(self, rounds: int) -> None:
        if self._rounds_run and self._task.header.zeroed != "once":
            self.reset()
        self.run_together([rounds])

    def run_together(self, launches: Sequence[int], *, overlap: bool = False, **how: Any) -> None:
        """Launches of so many rounds each, in one stream. A kernel boundary takes one for each."""
        header, first = self._task.header, self._rounds_run
        if header.family.is_kernel_boundary:
            overlap, launches = header.launch == "dependent", [1] * sum(launches)
        queued: list[Launch] = []
        for rounds in launches:
            launch = self._launch("bl_check", rounds)
            queued.append(replace(launch, start="dependent") if overlap and queued else launch)
            self._rounds_run += rounds
        self._execute(queued, self._rounds_run - first, **how)

    def _launch(self, kernel: str, rounds: int, *more: bytes) -> Launch:
        task, shape, family = self._task, self._shape, self._task.header.family
        fields = task.run_fields(MODELLED_CARD.clock_mhz) | {
            "state": self._state.address,
            "payload": self._payload.address,
            "progress": self._progress.address,
            "fault": self._fault.address,
            "first_round": self._rounds_run,
            "rounds": rounds,
            "seed": self._seed % 2**32,
        }
        axes = family.run_time_axes(task.point)
        return Launch(
            f"{kernel}_{self._number}",
            shape.dimensions[:3],
            shape.dimensions[3:],
            [filled(RUN, fields).tobytes(), axes.tobytes(), *more],
            shape.shared_bytes,
            shape.cluster or None,
            blocks_per_device=int(family.scope == "system"),
        )

    def _execute(self, launches: Sequence[Launch], rounds: int, **how: Any) -> None:
        shape, self._runs = self._shape, self._runs + 1
        outcome = self._machine.run(
            launches,
            self._seed << 16 | self._runs,
            resident_blocks=shape.blocks * len(launches),
            alarm=self._fault.address + _KIND_OFFSET,
            max_steps=_STEPS_TO_WAIT
            + _STEPS_PER_THREAD_ROUND * shape.blocks * shape.threads * rounds,
            **how,
        )
        self._usage.add(outcome)
        if outcome.findings:
            raise self._finding(outcome)
        if outcome.timed_out and not how.get("late_peer"):
            raise Finding(TIMED_OUT, "")

    def _finding(self, outcome: Outcome) -> Finding:
        """A race explains stale data better than the value does, but not an early release."""
        found, fault = outcome.findings[0], self._fault.array[0]
        if fault["kind"]:
            kind, message = describe_fault(fault).split(": ", 1)
            if found.kind == "alarm" or kind == "early release":
                found = replace(outcome.findings[-1], kind=kind, message=message)
        finding = finding_of(found, self._task.header.path, outcome.printed)
        if finding.kind == "deadlock":
            progress = self._progress.array[: self._task.point["participants"]]
            finding.message += f"; {describe_hang(progress)}"
        return finding


class MidLaunchBench(ModelBench):
    """All rounds since `reset` are one launch, and the state includes each thread's object.

    A launch cannot be continued, so each `run` starts it again and makes any change on the way.
    """

    _counters: np.ndarray | None = None

    def reset(self) -> None:
        self._rounds, self._changed_at = 0, 2**32 - 1
        self._change: np.ndarray | None = None

    def _kept(self) -> list[Buffer]:
        return [*super()._kept(), self.objects]

    def write_state(self, words: np.ndarray) -> None:
        self._changed_at, self._change = self._rounds, words - self.read_state()

    def run(self, rounds: int) -> None:
        super().reset()
        machine, threads = self._machine, self._shape.blocks * self._shape.threads
        self.objects = machine.buffer(
            "objects", _words(4 * threads * self._object_words), witness=True
        )
        additions = []
        if self._change is not None:
            *in_memory, (_, in_registers) = self._pieces(self._change)
            self.objects.array[:] = in_registers
            for buffer, change in in_memory:
                additions += [(buffer.address + 4 * i, change[i]) for i in np.flatnonzero(change)]
        move = {
            "objects": self.objects.address,
            "additions": machine.buffer("additions", np.array(additions, "u8")).address,
            "paused": machine.buffer("paused", _words(4)).address,
            "addition_count": len(additions),
            "at_round": self._changed_at,
        }
        self._rounds += rounds
        launch = self._launch("bl_moved", self._rounds, filled(_MOVE, move).tobytes())
        self._execute([launch], self._rounds)
        if self._counters is not None:
            self.objects.array.reshape(threads, -1)[:, ~self._counters] = 0

    def has_counter_in_registers(self) -> bool:
        """Whether some member grows steadily. From now on, the other members read as 0."""
        self.reset()
        objects = []
        for _ in range(3):
            self.run(PERIOD)
            objects.append(self.objects.array.reshape(-1, self._object_words))
        first, second = np.diff(objects, axis=0)
        self._counters = (first == second).all(axis=0) & first.any(axis=0)
        return bool(self._counters.any())
