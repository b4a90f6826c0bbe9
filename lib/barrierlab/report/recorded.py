"""One card's sweeps from all of its studies, seen together."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..spec.catalogue import Header
from ..spec.plan import trial_at


def sweeps(tables: Iterable[pd.DataFrame]) -> list[pd.DataFrame]:
    """The sections that a sweep made. The rows of one were timed against each other."""
    found = []
    for table in tables:
        others = table.attrs["metadata"].get("other_sections", ())
        sections = table.groupby("section") if "section" in table else [("", table)]
        found += [rows.dropna(axis=1, how="all") for name, rows in sections if name not in others]
    return found


def departures(header: Header, row: Mapping[str, Any], free: Iterable[str] = ()) -> int:
    """On how many axes a row is away from the defaults, its size and the `free` axes aside."""
    usual = trial_at(
        header, {a: row[a] for a in ("participants", *free) if pd.notna(row.get(a))}
    ).point
    return sum(pd.notna(row.get(axis)) and row[axis] != value for axis, value in usual.items())
