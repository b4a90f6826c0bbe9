"""A results table as CSV text, and back."""

import csv
import io
import math
import re
from typing import Any

import pandas as pd

from ..spec.errors import LabError
from .schema import COUNTS, FIGURES, FIXED, LABELS, STATUSES, format_cell

_TEXT = ("barrier", "device", "section", *LABELS)
# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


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
