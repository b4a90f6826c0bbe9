"""Checking the applications against SciPy and NumPy, and timing them against each other."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from ..applications import Layout
from ..errors import Unsupported
from ..sources import struct_dtype
from ..summary import SAMPLE_COUNTS, spread
from . import driver
from .gate import held
from .plain_solvers import PLAIN_SOLVERS

PROBLEM = struct_dtype("apps/patch.cuh", "Problem")
FIELDS = ("input", "output", "residual", "even", "odd")
# The largest error allowed, as a part of the answer's largest value.
TOLERANCE = {"float32": 1e-4, "float64": 1e-11}
# A time is that of a long run less that of a short one, so launch and set-up drop out.
SHORT = 8
_MARGIN = 32  # zeros between rows, which keep each row aligned


class Fields:
    """One problem on the card. Contenders take turns with it."""

    def __init__(self, given: np.ndarray) -> None:
        side = len(given)
        self._all = cupy.zeros((len(FIELDS), side + 3, side + _MARGIN), given.dtype)
        inner = self._all[:, 2:-1, :side]
        self.input, self.output = inner[:2]
        self.input[...] = cupy.asarray(given)
        self.problem = np.zeros((), PROBLEM)
        self.problem["side"], self.problem["pitch"] = side, side + _MARGIN
        for name, field in zip(FIELDS, inner, strict=True):
            self.problem[name] = field.data.ptr


class OwnKernel:
    most_steps = 128

    def __init__(self, layout: Layout, cubin: Path, fields: Fields) -> None:
        module = driver.load(cubin)
        self.name, self._layout, self._fields = layout.way, layout, fields
        self._kernel, shape = module.kernel(layout.kernel), layout.shape()
        room = self._kernel.resident_blocks(shape)
        if layout.form == "resident" and room < shape.blocks:
            raise Unsupported("its strips cannot all be resident")
        self._shape = replace(shape, blocks=min(shape.blocks, room))
        state_bytes = driver.read(module.address(f"{layout.kernel}_state_bytes"), "u8")[0]
        self._state = cupy.zeros(int(state_bytes), "u1")
        self._graphs: dict[int, Any] = {}
        self.about = {
            "participants": self._shape.blocks,
            "threads": shape.threads,
            "layout": f"{layout.form} {layout.rows}x{layout.columns} {layout.trigger}".strip(),
        }

    def _launch(self, steps: int, kernel: int, how: str) -> None:
        problem = self._fields.problem.copy()
        problem["state"], problem["steps"] = self._state.data.ptr, steps
        self._kernel.launch(self._shape, [problem, np.uint32(kernel)], driver.stream(), how)

    def _start(self, steps: int) -> Callable[[], None]:
        """What queues a whole run."""
        on = driver.stream()
        if self._layout.form != "chained":
            return lambda: self._launch(steps, 0, "plain" if self._shape.cluster else "cooperative")
        if steps not in self._graphs:
            on.begin_capture()
            for kernel in range(steps if self._layout.application == "heat" else 2 * steps + 1):
                self._launch(steps, kernel, "dependent")
            self._graphs[steps] = on.end_capture()
            self._graphs[steps].upload(on)
        return lambda: self._graphs[steps].launch(on)

    def solve(self, steps: int) -> cupy.ndarray:
        self._fields.output.fill(np.nan)
        self._start(steps)()
        driver.wait(driver.stream())
        return self._fields.output

    def time_ns(self, steps: int) -> float:
        on, start = driver.stream(), self._start(steps)
        before, after = cupy.cuda.Event(), cupy.cuda.Event()
        with held([on]):
            before.record(on)
            start()
            after.record(on)
        driver.wait(on)
        return float(1e6 * cupy.cuda.get_elapsed_time(before, after))


class PlainCupy:
    """Timed on the host, which it keeps busy."""

    name, most_steps = "CuPy", 24

    def __init__(self, application: str, fields: Fields) -> None:
        self.about: dict[str, Any] = {}
        self.solve = PLAIN_SOLVERS[application](cupy.ascontiguousarray(fields.input))

    def time_ns(self, steps: int) -> float:
        driver.stream().synchronize()
        start = time.perf_counter_ns()
        self.solve(steps)
        driver.stream().synchronize()
        return time.perf_counter_ns() - start


def contest(
    application: str, dtype: str, side: int, built: Mapping[Layout, Path]
) -> Iterator[dict[str, Any]]:
    """Checks every layout, keeps each contender's fastest, and samples those in turn."""
    given = np.random.default_rng(side).random((side, side), "f4").astype(dtype) - 0.5
    # The CPU follows a large problem for only a few steps.
    checked_steps = int(np.clip((1 << 23) // given.size, 3, 48))
    expected = PLAIN_SOLVERS[application](given.astype("float64"))(checked_steps)
    largest = float(abs(expected).max())

    def sample(contender: OwnKernel | PlainCupy) -> tuple[float, float]:
        steps = int(np.clip((1 << 27) // given.size, SHORT, contender.most_steps))
        short, long = contender.time_ns(SHORT), contender.time_ns(SHORT + steps)
        return (long - short) / steps, short - SHORT * (long - short) / steps

    driver.card()
    with driver.stream():
        fields, expected = Fields(given), cupy.asarray(expected)
        entrants: list[OwnKernel | PlainCupy] = []
        for layout, cubin in built.items():
            with suppress(Unsupported):  # the contender has other layouts
                entrants.append(OwnKernel(layout, cubin, fields))
        try:
            entrants.append(PlainCupy(application, fields))
        except Unsupported as error:
            yield {"barrier": PlainCupy.name, "status": "skipped", "reason": str(error)}
        errors, pilots = {}, {}
        for each in entrants:
            errors[each] = float(abs(each.solve(checked_steps) - expected).max()) / largest
            if errors[each] <= TOLERANCE[dtype]:
                pilots[each] = np.median([sample(each)[0] for _ in range(3)])
            else:
                reason = f"its answer is off by {errors[each]:.2g} of the largest value"
                yield {"barrier": each.name, **each.about, "status": "failed", "reason": reason}
        fastest = {each.name: each for each in sorted(pilots, key=pilots.__getitem__, reverse=True)}
        samples = [[sample(each) for each in fastest.values()] for _ in range(SAMPLE_COUNTS[0])]
    for each, *pairs in zip(fastest.values(), *samples, strict=True):
        times, setups = zip(*pairs, strict=True)
        figures = {"setup_ns": np.median(setups), "error": errors[each]}
        yield {"barrier": each.name, **each.about, **spread(times), **figures}
