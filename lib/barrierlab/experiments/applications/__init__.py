"""Real work: a Poisson solver and a heat stencil, on each way for blocks to meet."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path

from ...run.compiler import build
from ...run.hardware import require_gpu
from ...run.sampling import Entry, Row, compare_on_gpu
from ...spec.card import Card
from ...spec.errors import require_choice
from ...spec.paths import include_dir
from .contenders import FastestLayout, PlainCupy
from .layouts import BYTES, Layout, layouts, program

APPLICATIONS = ("cg", "heat")
SIDES = tuple(1 << power for power in range(6, 14))
SOURCES = sorted((include_dir() / "apps").glob("*.cuh"))


def _build(every: Iterable[Layout], card: Card) -> dict[Layout, Path]:
    groups = defaultdict(list)
    for layout in every:
        groups[layout.application, layout.way, layout.form].append(layout)
    binaries = build(card, *map(program, groups.values()))
    return {
        each: path for group, path in zip(groups.values(), binaries, strict=True) for each in group
    }


def measure(
    application: Sequence[str], side: Sequence[int], dtype: Sequence[str] = ("float32",)
) -> Iterator[Row]:
    """A row for each contender and problem: the time per iteration, in its fastest layout."""
    for name, values, known in (
        ("application", application, APPLICATIONS),
        ("side", side, SIDES),
        ("dtype", dtype, tuple(BYTES)),
    ):
        for value in values:
            require_choice(name, value, known)
    card = require_gpu()
    problems = {each: layouts(*each, card) for each in product(application, dtype, side)}
    binaries = _build(chain(*problems.values()), card)
    for problem, choices in problems.items():
        point = dict(zip(("application", "dtype", "side"), problem, strict=True))
        entries: list[Entry] = [({"barrier": "CuPy"} | point, partial(PlainCupy, problem))]
        for way in dict.fromkeys(layout.way for layout in choices):
            built = {layout: binaries[layout] for layout in choices if layout.way == way}
            entries.append(({"barrier": way} | point, partial(FastestLayout, problem, built)))
        yield from compare_on_gpu(entries)
