"""Checking the applications against SciPy and NumPy, and timing them."""

import time
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...run.gpu import gpu
from ...run.sampling import Contender, Row
from ...run.traffic import held
from ...spec.errors import Unsupported, Violation
from ...spec.sources import filled, struct_dtype
from .layouts import Layout

Problem = tuple[str, str, int]  # the application, its dtype and its side
# The largest error allowed, as a part of the answer's largest value.
TOLERANCE = {"float32": 1e-4, "float64": 1e-11}
# A time is that of a long run less that of a short one, so launch and set-up drop out.
SHORT = 8
_FIELDS = ("input", "output", "residual", "even", "odd")
_MARGIN = 32  # zeros between rows, which keep each row aligned


@lru_cache(maxsize=1)
class Fields:
    """One problem on the card, with its answer. Contenders take turns with it."""

    def __init__(self, problem: Problem) -> None:
        from .plain_solvers import PLAIN_SOLVERS, cupy

        application, self.dtype, side = problem
        given = np.random.default_rng(side).random((side, side), "f4").astype(self.dtype) - 0.5
        # The CPU follows a large problem for only a few steps.
        self.checked_steps = int(np.clip((1 << 23) // given.size, 3, 48))
        self.solver = PLAIN_SOLVERS[application]
        with gpu().stream():
            self.expected = cupy.asarray(self.solver(given.astype("float64"))(self.checked_steps))
            padded = cupy.zeros((len(_FIELDS), side + 3, side + _MARGIN), given.dtype)
            inner = padded[:, 2:-1, :side]
            self.input, self.output = inner[:2]
            self.input[...] = cupy.asarray(given)
        self.described = {name: each.data.ptr for name, each in zip(_FIELDS, inner, strict=True)}
        self.described |= {"side": side, "pitch": side + _MARGIN}


class Solver(Contender):
    most_steps = 128

    def __init__(self, problem: Problem) -> None:
        self.fields, self.about = Fields(problem), Row()
        self._setups_ns: list[float] = []

    @abstractmethod
    def solve(self, steps: int) -> Any: ...

    @abstractmethod
    def time_ns(self, steps: int) -> float: ...

    def prepare(self) -> None:
        fields = self.fields
        with gpu().stream():
            error = abs(self.solve(fields.checked_steps) - fields.expected).max()
            self.about["error"] = error = float(error / abs(fields.expected).max())
        if not error <= TOLERANCE[fields.dtype]:
            raise Violation(f"wrong result: its answer is off by {error:.2g} of the largest value")

    def sample(self, turn: int) -> float:
        steps = int(np.clip((1 << 27) // self.fields.input.size, SHORT, self.most_steps))
        with gpu().stream():
            short, long = self.time_ns(SHORT), self.time_ns(SHORT + steps)
        self._setups_ns.append(short - SHORT * (long - short) / steps)
        return (long - short) / steps

    def describe(self, row: Row) -> Row:
        return self.about | {"setup_ns": np.median(self._setups_ns)}


class OwnKernel(Solver):
    def __init__(self, problem: Problem, layout: Layout, binary: Path) -> None:
        super().__init__(problem)
        module, shape, self._layout = gpu().load(binary), layout.shape(), layout
        self._function = module.function(layout.kernel)
        room = self._function.resident_blocks(shape)
        if layout.form == "resident" and room < shape.blocks:
            raise Unsupported("its strips cannot all be resident")
        self._shape = replace(shape, blocks=min(shape.blocks, room))
        size = int(gpu().read(module.address(f"{layout.kernel}_state_bytes"), "u8")[0])
        self._state = gpu().allocate(size)
        gpu().zero(self._state.ptr, size, gpu().stream())
        self._graphs: dict[int, Callable[[], None]] = {}
        name = f"{layout.form} {layout.rows}x{layout.columns} {layout.trigger}".strip()
        self.about = {"participants": self._shape.blocks, "threads": shape.threads, "layout": name}

    def _launch(self, steps: int, kernels: int, how: str) -> None:
        fields = self.fields.described | {"state": self._state.ptr, "steps": steps}
        problem = filled(struct_dtype("apps/patch.cuh", "Problem"), fields)
        for kernel in range(kernels):
            self._function.launch(self._shape, [problem, np.uint32(kernel)], gpu().stream(), how)

    def _start(self, steps: int) -> Callable[[], None]:
        """What queues a whole run."""
        if self._layout.form != "chained":
            return lambda: self._launch(steps, 1, "plain" if self._shape.cluster else "cooperative")
        if steps not in self._graphs:
            kernels = steps if self._layout.application == "heat" else 2 * steps + 1
            graph = gpu().capture(gpu().stream(), lambda: self._launch(steps, kernels, "dependent"))
            self._graphs[steps] = graph
        return self._graphs[steps]

    def solve(self, steps: int) -> Any:
        self.fields.output.fill(np.nan)
        self._start(steps)()
        gpu().wait(gpu().stream())
        return self.fields.output

    def time_ns(self, steps: int) -> float:
        on, start = gpu().stream(), self._start(steps)
        with held([on]):
            elapsed_ns = gpu().timed(on, start)
        return elapsed_ns()


class FastestLayout(Contender):
    """Checks every layout of one contender, and keeps the fastest."""

    def __init__(self, problem: Problem, built: Mapping[Layout, Path]) -> None:
        self._choices = []
        for layout, binary in built.items():
            with suppress(Unsupported):  # the contender has other layouts
                self._choices.append(OwnKernel(problem, layout, binary))
        if not self._choices:
            raise Unsupported("none of its layouts can be resident")

    def prepare(self) -> None:
        for each in self._choices:
            each.prepare()
        self._best = min(self._choices, key=lambda each: np.median([*map(each.sample, range(3))]))

    def sample(self, turn: int) -> float:
        return self._best.sample(turn)

    def describe(self, row: Row) -> Row:
        return self._best.describe(row)


class PlainCupy(Solver):
    """Timed on the host, which it keeps busy."""

    most_steps = 24

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        with gpu().stream():
            self._solve = self.fields.solver(self.fields.input.copy())

    def solve(self, steps: int) -> Any:
        return self._solve(steps)

    def time_ns(self, steps: int) -> float:
        gpu().stream().synchronize()
        start = time.perf_counter_ns()
        self.solve(steps)
        gpu().stream().synchronize()
        return time.perf_counter_ns() - start
