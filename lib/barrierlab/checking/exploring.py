"""Running scenarios on the executor under many seeds. The same loop serves headers and kernels."""

import mmap
import os
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any, Protocol

import numpy as np

from ..run.worker import Worker
from ..spec.errors import CompileError, KernelLost, LabError, Unsupported
from .executor import Module, Outcome
from .executor.library import library
from .scenarios import TIMED_OUT, UNDECIDED, Finding

SCHEDULES = 1000
# For each schedule that is asked for, all scenarios together may run so many instructions.
STEPS_PER_SCHEDULE = 60_000
# Some instructions are far slower to model than others, so repeats also have a limit of CPU time.
_SECONDS_PER_SCHEDULE = 0.002
_STEPS_FOR_THE_LEAST = 25_000_000
_LARGE_BYTES = 1 << 18
_SILENCE_S = 900
_idle_workers = SimpleQueue[Worker]()


def zeros(size_bytes: int) -> np.ndarray:
    """Large ones are fresh pages, which cost nothing until they are touched."""
    if size_bytes < _LARGE_BYTES:
        return np.zeros(size_bytes, "u1")
    return np.frombuffer(mmap.mmap(-1, size_bytes, mmap.MAP_PRIVATE), "u1")


class Source(Protocol):
    def ptx(self) -> str: ...


@dataclass
class Usage:
    """What one scenario has run so far."""

    schedules: int = 0
    steps: int = 0
    ordering_lines: set[int] = field(default_factory=set)
    result: Any = None

    def add(self, outcome: Outcome) -> None:
        self.steps += outcome.steps
        self.ordering_lines |= outcome.ordering_lines


class Scenario(ABC):
    """One way to launch some code. It is known by its identity."""

    source: Source
    # It runs this often even if that is more than its share, if the seeds come round to it.
    least_schedules = 1
    # It is left out of shorter runs, unless they start at it.
    least_asked = 0
    # If there is one, a violation only limits a pass, in these words.
    caveat = ""
    # Whether the check can do without it, if its code does not compile or is not modelled.
    is_optional = False
    helps_mutation = True

    @abstractmethod
    def play(self, module: Module, seed: int, usage: Usage) -> None:
        """Raises Finding. The seed decides every choice."""


@dataclass
class Exploration:
    """Scenarios are known by their first place in the plan. `set_aside` ended with no verdict."""

    usage: dict[int, Usage] = field(default_factory=dict)
    set_aside: dict[int, Finding] = field(default_factory=dict)
    finding: Finding | None = None
    seed: int = 0
    timed_out: int = 0

    @property
    def notes(self) -> list[str]:
        cut_short = f"{self.timed_out} more schedules were cut short by its own time-out and trap"
        return [cut_short] if self.timed_out else []

    @property
    def why_nothing_ran(self) -> str:
        reasons = [finding.message for finding in self.set_aside.values()]
        return [*reasons, "it timed out and trapped in every schedule"][0]

    @property
    def schedules(self) -> int:
        return sum(usage.schedules for usage in self.usage.values())


def _explore(
    plan: Sequence[Scenario],
    seeds: range,
    edited: Mapping[Source, str],
    settings: Mapping[str, str],
) -> Iterator[Exploration | None]:
    """Runs in the worker. Seed n plays scenario n of the plan, which repeats without end."""
    os.environ.clear()  # a worker outlives a call, and the compiler reads its caller's settings
    os.environ.update(settings)
    done, modules = Exploration(), dict[Source, Module | Finding]()
    places = {id(scenario): place for place, scenario in reversed(list(enumerate(plan)))}
    shares, repeats_s = Counter(map(id, plan)), 0.0
    for seed in seeds:
        scenario = plan[seed % len(plan)]
        place, source = places[id(scenario)], scenario.source
        usage = done.usage.get(place, Usage())
        budget = STEPS_PER_SCHEDULE * len(seeds) * shares[id(scenario)] / len(plan)
        if usage.schedules < scenario.least_schedules:
            budget = max(budget, _STEPS_FOR_THE_LEAST)
        elif repeats_s > max(len(seeds), SCHEDULES) * _SECONDS_PER_SCHEDULE:
            continue
        is_asked = len(seeds) >= scenario.least_asked or seed == seeds[0]
        if usage.steps > budget or place in done.set_aside or not is_asked:
            continue
        done.usage[place] = usage
        try:
            if source not in modules:
                modules[source] = _load(scenario, edited)
            if isinstance(module := modules[source], Finding):
                raise module
            start = time.process_time()
            scenario.play(module, seed, usage)
            if usage.schedules >= scenario.least_schedules:
                repeats_s += time.process_time() - start
            usage.schedules += 1
        except Finding as finding:
            if finding.kind == TIMED_OUT:
                done.timed_out += 1
                continue
            is_open = finding.kind in UNDECIDED
            if not (finding.tentative or scenario.caveat or (is_open and scenario.is_optional)):
                done.finding, done.seed = finding, seed
                break
            done.set_aside[place] = finding
        yield None
    yield done


def _load(scenario: Scenario, edited: Mapping[Source, str]) -> Module | Finding:
    try:
        return Module(edited.get(scenario.source) or scenario.source.ptx())
    except CompileError as error:
        if not scenario.is_optional:
            raise
        lines = str(error).splitlines()
        first = next((line for line in lines if "error" in line), lines[0])
        return Finding("unmodelled", f"it does not compile: {first}")


def _compile_ahead(plan: Sequence[Scenario], has_ended: Event) -> None:
    """Fills the cache from the far end on a second core. The worker reports any error."""
    for source in [*dict.fromkeys(scenario.source for scenario in plan)][:0:-1]:
        if not has_ended.is_set():
            with suppress(LabError, OSError):
                source.ptx()


def explore(
    plan: Sequence[Scenario],
    seeds: range,
    edited: Mapping[Source, str] | None = None,
    cancel: Event | None = None,
) -> Exploration:
    """In another process, which may crash or be interrupted. `edited` replaces some PTX."""
    load_executor()
    try:
        worker = _idle_workers.get_nowait()
    except Empty:
        worker = Worker()
    worker.start()
    has_ended = Event()
    helper = Thread(target=_compile_ahead, args=([] if edited else plan, has_ended))
    helper.start()
    try:
        arguments = plan, seeds, edited or {}, dict(os.environ)
        for done in worker.iterate(_explore, *arguments, silence_s=_SILENCE_S):  # noqa: B007
            if cancel and cancel.is_set():
                worker.close()
                raise Unsupported("interrupted")
    except KernelLost as lost:
        how = "ran out of memory or crashed" if lost.status == "failed" else "did not finish"
        raise Unsupported(f"the checker {how}") from None
    finally:
        has_ended.set()
        helper.join()
        _idle_workers.put(worker)
    assert isinstance(done, Exploration)
    return done


def load_executor() -> None:
    """Builds it if need be, once for all workers."""
    try:
        library()
    except OSError as error:
        raise LabError(
            f"cannot load the PTX executor: {error}. Set BARRIERLAB_CACHE to a writable folder "
            "that is not on a noexec mount"
        ) from None
