"""Sweeps from many studies, seen together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..results.schema import disqualify
from ..spec.catalogue import Header, shipped_paths
from ..spec.plan import task_at


def sweeps(tables: Iterable[pd.DataFrame]) -> list[pd.DataFrame]:
    """The sections that a sweep made. The rows of one were timed against each other."""
    found = []
    for table in tables:
        others = table.attrs["metadata"].get("other_sections", ())
        sections = table.groupby("section") if "section" in table else [("", table)]
        for name, rows in sections:
            if name not in others:
                found.append(rows.loc[:, rows.notna().any() | (rows.columns == "median_ns")])
    return found


def departures(header: Header, row: Mapping[str, Any], free: Iterable[str] = ()) -> list[str]:
    """The axes on which a row is away from the defaults, its size and the `free` axes aside."""
    given = {axis: row[axis] for axis in ("participants", *free) if pd.notna(row.get(axis))}
    usual = task_at(header, given).point
    return [axis for axis, value in usual.items() if pd.notna(row.get(axis)) and row[axis] != value]


def with_violations_shared(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Code that gave a violation in one table has failed in all that timed the same code."""
    shipped = shipped_paths()

    def code_of(table: pd.DataFrame) -> pd.Series:
        # A name that is not ours tells the code only together with a hash.
        hashes = table.get("source_hash", pd.Series("", table.index))
        is_known = table["barrier"].isin(shipped) | (hashes != "")
        return (table["barrier"] + "@" + hashes).where(is_known)

    failures = [
        (code, row)
        for table in tables
        for failed in [table[table["status"] == "failed"]]
        for code, row in zip(code_of(failed), failed.to_dict("records"), strict=True)
    ]
    shared = []
    for table in tables:
        codes = {*code_of(table).dropna()}
        elsewhere = pd.DataFrame([row for code, row in failures if code in codes])
        if len(elsewhere):
            joined = pd.concat([table, elsewhere.reindex(columns=table.columns)], ignore_index=True)
            joined.attrs = table.attrs
            table = disqualify(joined).head(len(table))
        shared.append(table)
    return shared
