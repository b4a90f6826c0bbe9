"""Picking the rows that a notebook asks for out of a recorded table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..spec.errors import LabError
from .schema import format_cell, in_order


def rows_at(
    recorded: pd.DataFrame, points: Iterable[Mapping[str, Any]], what: str, *, strict: bool
) -> tuple[list[int], list[Mapping[str, Any]]]:
    """The index of the rows at these points, and the points that have none, unless `strict`.

    Only the points' own axes are matched, so that a changed default leaves a row stale, not lost.
    """
    points = list(points)
    columns = recorded.reindex(columns=[*points[0]])
    keys = [tuple(map(format_cell, cells)) for _, *cells in columns.itertuples()]
    asked, known = {tuple(map(format_cell, point.values())): point for point in points}, {*keys}
    missing = [point for key, point in asked.items() if key not in known]
    if missing and strict:
        raise LabError(f"{what} {_advice(columns, missing[0])}")
    return [index for index, key in zip(columns.index, keys, strict=True) if key in asked], missing


def _advice(columns: pd.DataFrame, point: Mapping[str, Any]) -> str:
    known: dict[str, Sequence[str]] = {a: [*map(format_cell, in_order(columns[a]))] for a in point}
    new = [axis for axis in point if format_cell(point[axis]) not in known[axis]] or [*point]
    asked = ", ".join(f"{axis}={point[axis]}" for axis in new)
    choices = "; ".join(f"{axis}: {', '.join(known[axis]) or 'none'}" for axis in new)
    return f"was never recorded with {asked}; recorded {choices}. Choose among these, or use a GPU."
