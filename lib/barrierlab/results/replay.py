"""Picking the rows that a notebook asks for out of a recorded table."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..spec.errors import LabError
from ..spec.plan import Trial
from .schema import in_order, shown


def rows_of_trials(
    recorded: pd.DataFrame, trials: Sequence[Trial], given: Iterable[str]
) -> pd.DataFrame:
    """Matches on the given axes alone, so that a changed default leaves a row stale, not lost."""
    picked: list[int] = []
    for name, group in itertools.groupby(trials, key=lambda trial: trial.header.name):
        points, rows = [trial.point for trial in group], recorded[recorded["barrier"] == name]
        axes = [axis for axis in given if axis in points[0]]
        picked += _pick(rows, axes, [tuple(point[a] for a in axes) for point in points], name)
    return recorded.loc[picked]


def rows_at(recorded: pd.DataFrame, axes: Mapping[str, list[Any]], section: str) -> pd.DataFrame:
    """The rows with these values. A row that leaves an axis empty holds for all of it."""
    for axis, values in axes.items():
        rows = recorded.dropna(subset=axis) if axis in recorded else recorded
        picked = _pick(rows, [axis], [(value,) for value in values], section)
        recorded = recorded[recorded.index.isin(picked) | recorded[axis].isna()]
    return recorded


def _pick(
    rows: pd.DataFrame, axes: list[str], wanted: list[tuple[Any, ...]], what: str
) -> list[int]:
    columns = [list(rows[axis]) if axis in rows else [None] * len(rows) for axis in axes]
    keys = [tuple(map(shown, cells)) for _, *cells in zip(rows.index, *columns, strict=True)]
    asked = dict.fromkeys(tuple(map(shown, values)) for values in wanted)
    recorded = set(keys)
    if missing := next((key for key in asked if key not in recorded), None):
        known = {a: [*map(shown, in_order(c))] for a, c in zip(axes, columns, strict=True)}
        point = dict(zip(axes, missing, strict=True))
        new = [axis for axis in axes if point[axis] not in known[axis]] or axes
        raise LabError(
            f"{what} was never recorded with {', '.join(f'{a}={point[a]}' for a in new)}; recorded "
            + "; ".join(f"{axis}: {', '.join(known[axis]) or 'none'}" for axis in new)
            + ". Choose among these, or measure on a GPU."
        )
    return [index for index, key in zip(rows.index, keys, strict=True) if key in asked]
