"""The table of docs/results.md and its CSV text. Any column that is no outcome is an axis."""

import csv
import io
import math
import re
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
_TEXT = ("barrier", "device", "section", *LABELS)
# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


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


def format_cell(value: Any) -> str:
    """A value as it is written: 132, not 132.0, and nothing for a missing one."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if abs(value) >= 10**SIGNIFICANT_DIGITS and math.isfinite(value):
        return str(round(value))
    return f"{value:.{SIGNIFICANT_DIGITS}g}"


def to_csv(table: pd.DataFrame) -> str:
    def cell(value: Any) -> str:
        is_formula = isinstance(value, str) and re.match(_FORMULA, value)
        return f"'{value}" if is_formula else format_cell(value)

    return str(table.map(cell).to_csv(header=[*map(cell, table)], index=False, lineterminator="\n"))


def from_csv(text: str, origin: object) -> pd.DataFrame:
    """Raises a LabError that names `origin`, and the line, for a damaged table."""
    reader = csv.reader(io.StringIO(text), strict=True)
    try:
        lines = [(reader.line_num, [*map(str.strip, r)]) for r in reader if "".join(r).strip()]
    except csv.Error as error:
        raise LabError(f"{origin}, line {reader.line_num}: {error}") from None
    if not lines:
        raise LabError(f"{origin} is empty")
    # Any title above the table names fewer of the fixed columns than the header does.
    words = [{*re.findall(r"\w+", " ".join(cells).lower())} & {*FIXED} for _, cells in lines[:50]]
    start = words.index(max(words, key=len))
    header, rows = _column_names(lines[start][1], origin), []
    for line, cells in lines[start + 1 :]:
        where = f"{origin}, line {line}"
        if len(cells) != len(header):
            raise LabError(f"{where}: {len(cells)} cells under {len(header)} column names")
        rows.append({n: _value(n, cell) for n, cell in zip(header, cells, strict=True) if n})
        _check_row(rows[-1], where)
    return pd.DataFrame(rows, columns=[name for name in header if name])


def _value(name: str, cell: str) -> object:
    if re.match(f"'{_FORMULA}", cell):
        return cell[1:]
    if name in _TEXT:
        return cell
    if _NUMBER.fullmatch(cell):
        return int(float(cell)) if float(cell).is_integer() else float(cell)
    return {"": math.nan, "true": True, "false": False}.get(cell.lower(), cell)


def _column_names(cells: list[str], origin: object) -> list[str]:
    for mark, name in ((";", "semicolons"), ("\t", "tabs")):
        if mark in cells[0]:
            raise LabError(
                f"{origin} is separated by {name}: save it with commas between cells "
                "and points in decimals"
            )
    # A header's own tunable may have capitals, so it keeps them unless ours were changed too.
    plain = [cell.lower().replace(" ", "_") for cell in cells]
    header = cells if {*FIXED} <= {*cells} else plain
    if missing := [name for name in FIXED if name not in header]:
        raise LabError(f"{origin} is no results table: its header lacks {', '.join(missing)}")
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise LabError(f"{origin} has more than one column named {', '.join(sorted(twice))}")
    return header


def _check_row(row: dict[str, Any], where: str) -> None:
    if row["status"] not in STATUSES:
        raise LabError(f"{where}: status {row['status']!r} must be one of: {', '.join(STATUSES)}")
    if not row["barrier"]:
        raise LabError(f"{where}: the row names no barrier")
    for name in (*COUNTS, *FIGURES):
        if isinstance(value := row.get(name), str):
            cause = ": write a decimal point, and no thousands separator" if "," in value else ""
            raise LabError(f"{where}: {name} {value!r} is not a number{cause}")
    if row["median_ns"] < 0:
        raise LabError(f"{where}: median_ns is negative")
    if row["status"] != "ok" and not math.isnan(row["median_ns"]):
        raise LabError(f"{where}: a {row['status']} row cannot have a time")
