"""Checking an application against its reference, and timing one of its steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...run.gpu import gpu
from ...run.sampling import Contender, Entry, Row, compare_on_gpu
from ...run.traffic import held
from ...run.worker import GPU_WORKER, Worker
from ...spec.errors import Unsupported, Violation
from ..events import timed
from .variants import Choices, Variant


class Workload(ABC):
    """One problem on the card, with its answer. Contenders take turns with it."""

    tolerance: float  # the largest error allowed, as a share of the answer's largest value
    expected: Any  # the answer after `checked_steps`
    checked_steps = short_steps = 16
    extra_steps = 128  # of the long run

    @abstractmethod
    def argument(self, state: int, steps: int) -> np.ndarray:
        """The struct that the kernels take."""

    @abstractmethod
    def spoil_output(self) -> None:
        """Overwrites the last contender's answer, and restores what a run overwrites."""

    @abstractmethod
    def output(self) -> Any: ...


# A kind of workload, and its arguments.
Problem = tuple[Callable[..., Workload], tuple[object, ...]]


@lru_cache(maxsize=1)
def workload_of(problem: Problem) -> Any:
    kind, arguments = problem
    return kind(*arguments)


def upload(values: np.ndarray) -> Any:
    memory = gpu().allocate(values.nbytes)
    gpu().write(memory.ptr, np.ascontiguousarray(values))
    return memory


def time_when_queued(queue: Callable[[], None]) -> float:
    """The card's time alone: it starts only when the host has queued all of the work."""
    on = gpu().stream()
    with held([on]):
        elapsed_ns = timed(on, queue)
    return elapsed_ns()


class Application(Contender):
    """A step's time is that of a long run less that of a short one, so set-up drops out."""

    def __init__(self, problem: Problem) -> None:
        self.workload, self.about = workload_of(problem), Row()
        self.extra_steps: int = self.workload.extra_steps
        self._setups_ns: list[float] = []

    @abstractmethod
    def solve(self, steps: int) -> Any: ...

    @abstractmethod
    def time_ns(self, steps: int) -> float: ...

    def prepare(self) -> None:
        expected = self.workload.expected
        with gpu().stream():
            difference = abs(self.solve(self.workload.checked_steps) - expected)
            self.about["error"] = error = float(difference.max() / abs(expected).max())
        if not error <= self.workload.tolerance:
            raise Violation(f"wrong result: its answer is off by {error:.2g} of the largest value")

    def sample(self, turn: int) -> float:
        steps = self.workload.short_steps
        with gpu().stream():
            short, long = self.time_ns(steps), self.time_ns(steps + self.extra_steps)
        step_ns = (long - short) / self.extra_steps
        self._setups_ns.append(short - steps * step_ns)
        return step_ns

    def describe(self, row: Row) -> Row:
        return self.about | {"setup_ns": np.median(self._setups_ns)}


class OwnKernel(Application):
    def __init__(self, problem: Problem, variant: Variant, binary: Path) -> None:
        super().__init__(problem)
        module, shape, self._variant = gpu().load(binary), variant.shape, variant
        self._function = module.function(variant.kernel)
        room = self._function.resident_blocks(shape)
        if variant.any_grid_size:
            shape = replace(shape, blocks=min(shape.blocks, room))
        if room < shape.blocks:
            raise Unsupported(f"its {shape.blocks} blocks cannot all be resident")
        size = int(gpu().read(module.address(f"{variant.kernel}_state_bytes"), "u8")[0])
        self._shape, self._state = shape, gpu().allocate(size)
        gpu().zero(self._state.ptr, size, gpu().stream())
        self._runs: dict[int, Callable[[], None]] = {}
        words = [f"{shape.blocks} × {shape.threads} threads", variant.layout]
        if variant.trigger not in ("", "none"):
            words.append(f"trigger {variant.trigger.replace('_', ' ')}")
        self.about = {"layout": ", ".join(filter(None, words))}

    def _queue(self, steps: int) -> None:
        argument = self.workload.argument(self._state.ptr, steps)
        for kernel, how in enumerate(self._variant.launches(steps)):
            self._function.launch(self._shape, [argument, np.uint32(kernel)], gpu().stream(), how)

    def _run(self, steps: int) -> Callable[[], None]:
        """What queues a whole run: a graph, if it has several kernels and the card has graphs."""
        if steps not in self._runs:
            run: Callable[[], None] = partial(self._queue, steps)
            if self._variant.step_launches and gpu().card.backend == "cuda":
                run = gpu().capture(gpu().stream(), run)
            self._runs[steps] = run
        return self._runs[steps]

    def solve(self, steps: int) -> Any:
        self.workload.spoil_output()
        self._run(steps)()
        gpu().wait(gpu().stream())
        return self.workload.output()

    def time_ns(self, steps: int) -> float:
        return time_when_queued(self._run(steps))


class Fastest(Contender):
    """Checks every variant of one contender, and keeps the fastest. One wrong answer fails all."""

    def __init__(self, variants: Sequence[Callable[[], Application]]) -> None:
        self._variants, reason = [], ""
        for make in variants:
            try:
                self._variants.append(make())
            except Unsupported as error:
                reason = str(error)
        if not self._variants:
            raise Unsupported(reason)

    def prepare(self) -> None:
        for each in self._variants:
            each.prepare()
        self._best = min(self._variants, key=lambda each: np.median([*map(each.sample, range(3))]))

    def sample(self, turn: int) -> float:
        return self._best.sample(turn)

    def describe(self, row: Row) -> Row:
        return self._best.describe(row)


# Each rival from a library, with its variants or the reason why it cannot run.
Libraries = Mapping[str, Sequence[Callable[[], Application]] | str]
LEFT_OUT = "left out of this run, since it takes many seconds to load and compile"


def compare_contenders(
    point: Row,
    problem: Problem,
    choices: Choices,
    binaries: Mapping[str, Path],
    libraries: Libraries,
    worker: Worker = GPU_WORKER,
) -> Iterator[Row]:
    """A row for each contender at one problem. They are timed in turn."""
    contenders = dict(libraries)
    for name, variants in choices.items():
        contenders[name] = (
            variants
            if isinstance(variants, str)
            else [partial(OwnKernel, problem, each, binaries[each.kernel]) for each in variants]
        )
    entries: list[Entry] = []
    for name, makers in contenders.items():
        row = {"barrier": name, **point}
        if isinstance(makers, str):
            yield row | {"status": "skipped", "reason": makers}
        else:
            entries.append((row, partial(Fastest, makers)))
    yield from compare_on_gpu(entries, worker.iterate)
