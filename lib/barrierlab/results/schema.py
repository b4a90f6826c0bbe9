"""The table of docs/results.md. Any column that is not named here as an outcome is an axis."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..spec.errors import LabError

COUNTS = ("participants", "threads", "payload_bytes", "skew_ns")
FIXED = ("barrier", "device", *COUNTS, "traffic", "status", "reason", "samples", "median_ns")
STATUSES = ("ok", "skipped", "failed", "hung")
# Only `ok` rows have these.
FIGURES = (
    *("samples", "median_ns", "q1_ns", "q3_ns", "p99_ns", "cycles", "iqr_cycles", "p99_cycles"),
    *("clock_mhz", "setup_ns", "traffic_rate", "gb_per_s", "registers"),
)
LABELS = ("status", "reason", "note", "orders", "source_hash")
OUTCOMES = (*LABELS, *FIGURES)
# What `load` and `compare` add to a table.
DERIVED = ("stale", "baseline", "baseline_ns", "ratio", "ratio_low", "ratio_high", "verdict")
SIGNIFICANT_DIGITS = 4
_VIOLATION = r"(?:on rank \d+: )?(?:early release|stale data|wrong result|out of order):"


def tabulate(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows as a table: the fixed columns, then further axes, then further outcomes."""
    table = pd.DataFrame(rows)
    axes = [name for name in table if name not in OUTCOMES]
    outcomes = [name for name in OUTCOMES if name in table]
    return disqualify(table.reindex(columns=[*dict.fromkeys([*FIXED, *axes, *outcomes])]))


def disqualify(table: pd.DataFrame) -> pd.DataFrame:
    """A barrier that gave a violation at one point has failed at all: its times mean nothing."""
    if not {"status", "reason"} <= {*table} or (failed := table[table["status"] == "failed"]).empty:
        return table
    table, broken = table.copy(), failed[failed["reason"].astype(str).str.match(_VIOLATION)]
    for row in broken.drop_duplicates("barrier").to_dict("records"):
        others = (table["barrier"] == row["barrier"]) & (table["status"] == "ok")
        reason = f"violation at another point: {row['reason']}"
        table.loc[others, ["status", "reason"]] = "failed", reason
        for name in {*FIGURES} & {*table}:
            table[name] = table[name].mask(others)
    return table


def axis_names(table: pd.DataFrame) -> list[str]:
    """The columns that say, with `barrier`, where a row was measured."""
    figures = table.attrs.get("metadata", {}).get("figures", ())
    return [name for name in table if name not in ("barrier", *OUTCOMES, *DERIVED, *figures)]


def require(table: pd.DataFrame, *names: str) -> None:
    for name in names:
        if name not in table:
            raise LabError(f"the table has no column {name!r}; it has: {', '.join(table)}")


def format_cell(value: Any) -> str:
    """A value as it is written: 132, not 132.0, and nothing for a missing one."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if abs(value) >= 10**SIGNIFICANT_DIGITS and math.isfinite(value):
        return str(round(value))
    return f"{value:.{SIGNIFICANT_DIGITS}g}"


def in_order(values: Iterable[Any]) -> list[Any]:
    """The distinct values, numbers before words, with an idle card first among the words."""
    present = {value for value in values if not pd.isna(value)}
    return sorted(present, key=lambda value: (isinstance(value, str), value != "none", value))


def sort(table: pd.DataFrame, barriers: Sequence[str] = ()) -> pd.DataFrame:
    """Fixed columns first, and rows by barrier (in this order, or by name) and then by axis."""

    def rank(column: pd.Series) -> pd.Series:
        order = barriers if barriers and column.name == "barrier" else in_order(column)
        return column.map({value: index for index, value in enumerate(order)})

    further = sorted(name for name in table if name not in (*FIXED, *OUTCOMES))
    table = table[[name for name in dict.fromkeys([*FIXED, *further, *OUTCOMES]) if name in table]]
    first = [name for name in ("section", "barrier") if name in table]
    rest = [name for name in axis_names(table) if name not in first]
    return table.sort_values([*first, *rest], key=rank, kind="stable", ignore_index=True)
