"""Conjugate gradient on a Poisson problem, and a heat stencil, on square fields."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from ....run.hardware import require_gpu
from ....run.sampling import Row
from ....spec.errors import require_choice
from ...turns import preload
from ..timing import LEFT_OUT, Libraries, compare_contenders
from ..variants import build_all
from .fields import Fields, PlainCupy
from .layouts import BYTES, choices

SOLVERS = ("cg", "heat")
SIDES = tuple(1 << power for power in range(6, 14))


def measure(
    application: Sequence[str],
    side: Sequence[int],
    dtype: Sequence[str] = ("float32",),
    *,
    libraries: bool = True,
) -> Iterator[Row]:
    """A row for each contender and field: the time per iteration."""
    for name, values, known in (
        ("application", application, SOLVERS),
        ("side", side, SIDES),
        ("dtype", dtype, tuple(BYTES)),
    ):
        for value in values:
            require_choice(name, value, known)
    card = require_gpu()
    fields = {each: choices(*each, card) for each in product(application, dtype, side)}
    binaries = build_all(fields.values(), card)
    preload(f"{__name__}.plain")
    for field, own in fields.items():
        point = dict(zip(("application", "dtype", "side"), field, strict=True))
        problem = Fields, field
        rivals: Libraries = {"CuPy": [partial(PlainCupy, problem)] if libraries else LEFT_OUT}
        yield from compare_contenders(point, problem, own, binaries, rivals)
