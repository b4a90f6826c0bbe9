"""A solver's fields on the card, with SciPy's or NumPy's answer, and the rival in CuPy."""

import time
from typing import Any

import numpy as np

from ....run.gpu import gpu
from ....spec.sources import filled, struct_dtype
from ..timing import Application, Problem, Workload

_TOLERANCES = {"float32": 1e-4, "float64": 1e-11}
_FIELDS = ("input", "output", "residual", "even", "odd")
_MARGIN = 32  # zeros between rows, which keep each row aligned


class Fields(Workload):
    short_steps = 8

    def __init__(self, application: str, dtype: str, side: int) -> None:
        from .plain import PLAIN_SOLVERS, cupy

        given = np.random.default_rng(side).random((side, side), "f4").astype(dtype) - 0.5
        # The CPU follows a large problem for only a few steps.
        self.checked_steps = int(np.clip((1 << 23) // given.size, 3, 48))
        self.extra_steps = int(np.clip((1 << 27) // given.size, 8, 128))
        self.solver, self.tolerance = PLAIN_SOLVERS[application], _TOLERANCES[dtype]
        with gpu().stream():
            self.expected = cupy.asarray(self.solver(given.astype("float64"))(self.checked_steps))
            padded = cupy.zeros((len(_FIELDS), side + 3, side + _MARGIN), dtype)
            inner = padded[:, 2:-1, :side]
            self.input, self._output = inner[:2]
            self.input[...] = cupy.asarray(given)
        self._fields = {name: each.data.ptr for name, each in zip(_FIELDS, inner, strict=True)}
        self._fields |= {"side": side, "pitch": side + _MARGIN}

    def argument(self, state: int, steps: int) -> np.ndarray:
        struct = struct_dtype("apps/solvers/patch.cuh", "Problem")
        return filled(struct, self._fields | {"state": state, "steps": steps})

    def spoil_output(self) -> None:
        self._output.fill(np.nan)

    def output(self) -> Any:
        return self._output


class PlainCupy(Application):
    """Timed on the host, which it keeps busy."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.extra_steps = min(self.extra_steps, 24)
        with gpu().stream():
            self._solve = self.workload.solver(self.workload.input.copy())

    def solve(self, steps: int) -> Any:
        return self._solve(steps)

    def time_ns(self, steps: int) -> float:
        gpu().stream().synchronize()
        start = time.perf_counter_ns()
        self.solve(steps)
        gpu().stream().synchronize()
        return time.perf_counter_ns() - start
