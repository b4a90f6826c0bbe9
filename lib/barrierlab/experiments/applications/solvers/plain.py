"""The applications as anyone would write them, in SciPy and NumPy or in CuPy.

A solver is a function from a number of steps to the field. It runs wherever its input lies.
"""

from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from ....spec.errors import Unsupported

__all__ = ["PLAIN_SOLVERS", "cupy"]

Solver = Callable[[int], Any]
DIFFUSION = 0.2


def heat(given: Any) -> Solver:
    def step(u: Any, north: Any, south: Any, west: Any, east: Any) -> Any:
        return u + DIFFUSION * (north + south + west + east - 4 * u)

    xp = cupy.get_array_module(given)
    fused = step if xp is np else cupy.fuse(step)

    def solve(steps: int) -> Any:
        u = xp.zeros((len(given) + 2,) * 2, given.dtype)
        inner, around = u[1:-1, 1:-1], (u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:])
        inner[...] = given
        for _ in range(steps):
            inner[...] = fused(inner, *around)
        return inner

    return solve


def cg(given: Any) -> Solver:
    side = len(given)
    bands = np.full((5, given.size), -1, given.dtype)
    bands[2], bands[1, side - 1 :: side], bands[3, ::side] = 4, 0, 0  # rows do not wrap round
    matrix = scipy.sparse.dia_matrix((bands, [-side, -1, 0, 1, side]), shape=(given.size,) * 2)
    linalg = scipy.sparse.linalg

    def solve(steps: int) -> Any:
        return linalg.cg(matrix, given.ravel(), rtol=0, maxiter=steps)[0].reshape(given.shape)

    if cupy.get_array_module(given) is cupy:
        try:
            from cupyx.scipy import sparse
            from cupyx.scipy.sparse import linalg  # type: ignore[no-redef]

            matrix = sparse.csr_matrix(matrix.tocsr())
            solve(1)  # the libraries load on first use
        except ImportError as error:
            raise Unsupported(f"needs cuBLAS and cuSPARSE: {error}") from None
    return solve


PLAIN_SOLVERS = {"cg": cg, "heat": heat}
