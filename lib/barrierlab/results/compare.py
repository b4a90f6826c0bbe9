"""Which is faster, and whether the samples are enough to say."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..spec.errors import LabError
from ..spec.families import FAMILIES
from ..summary import median_margin
from .schema import axis_names, disqualify, format_cell, require

# Two runs of the same code differ by up to this much, however tight each one's samples are.
TOLERANCE = 0.03

Row = Mapping[str, Any]


def compare(
    table: pd.DataFrame,
    baseline: str | Iterable[str] | None = None,
    *,
    tolerance: float = TOLERANCE,
) -> pd.DataFrame:
    """Each row against the baseline at the same point. A `ratio` of 2 is twice as fast.

    The baseline defaults to that of the row's family, and rows of no family are then left out.
    Rows are matched on the axes that both have; of several that match (a list of baselines, or a
    baseline's tunable), the fastest counts.
    """
    require(table, "barrier", "status", "median_ns")
    # A whole launch is never the same point as a round of a barrier that lacks that axis.
    table = disqualify(table).replace({"rounds_per_launch": {math.nan: "steady"}})
    present = list(dict.fromkeys(table["barrier"]))
    chosen = _family_baselines(present) if baseline is None else _named(baseline, present)
    axes, rows = axis_names(table), table.to_dict("records")
    shared = [axis for axis in axes if table[axis].notna().all()]
    timed = defaultdict(list)
    for row in rows:
        if row["status"] == "ok":
            timed[row["barrier"], *(row[axis] for axis in shared)].append(row)

    def fastest_match(row: Row) -> Row | None:
        matches = (
            other
            for name in chosen[row["barrier"]]
            for other in timed[name, *(row[axis] for axis in shared)]
            if all(row[a] == other[a] or pd.isna(row[a]) or pd.isna(other[a]) for a in axes)
        )
        return min(matches, key=lambda other: other["median_ns"], default=None)

    contenders = {name for name, baselines in chosen.items() if name not in baselines}
    pairs = [(row, fastest_match(row)) for row in rows if row["barrier"] in contenders]
    return judge_pairs(table, pairs, tolerance)


def _named(baseline: str | Iterable[str], present: list[str]) -> dict[str, list[str]]:
    names = [baseline] if isinstance(baseline, str) else list(baseline)
    if not names:
        raise LabError(f"name at least one baseline from: {', '.join(present)}")
    if absent := {*names} - {*present}:
        has = ", ".join(present)
        raise LabError(f"the baseline {min(absent)!r} is not in the table, which has: {has}")
    return dict.fromkeys(present, names)


def _family_baselines(present: list[str]) -> dict[str, list[str]]:
    """The name of a user's own header tells no family, so it takes the table's only baseline."""
    baselines = [family.baseline for family in FAMILIES.values() if family.baseline in present]
    own = [name for name in present if "/" not in name]
    if not baselines or (own and len(baselines) > 1):
        raise LabError(f"name a baseline: one of {', '.join(present)}")
    families = {name: FAMILIES.get(name.partition("/")[0]) for name in present}
    shipped = {name: [family.baseline] for name, family in families.items() if family}
    return shipped | dict.fromkeys(own, baselines)


def judge_pairs(
    like: pd.DataFrame, pairs: Iterable[tuple[Row, Row | None]], tolerance: float
) -> pd.DataFrame:
    """Each row against its baseline, in a table with the axes of `like`."""
    if not 0 <= tolerance < 1:
        raise LabError(f"tolerance={tolerance} is not valid; it takes a fraction, such as 0.03")
    labels = [name for name in ("orders", "stale", "note") if name in like]
    figures = ["median_ns", *(name for name in ("q1_ns", "q3_ns") if name in like)]
    figures += ["baseline", "baseline_ns", "ratio", "ratio_low", "ratio_high"]
    columns = ["barrier", *axis_names(like), *figures, "verdict", "status", "reason", *labels]
    judged = [{**row, **_judge(row, other, tolerance)} for row, other in pairs]
    result = pd.DataFrame(judged, columns=columns)
    result.attrs = like.attrs
    return result


def _judge(row: Row, other: Row | None, tolerance: float) -> dict[str, Any]:
    if other is None:
        return {"verdict": "unmatched", "reason": row.get("reason") or "no baseline at this point"}
    notes = dict.fromkeys(format_cell(each.get("note")) for each in (row, other))
    against = {
        "baseline": other["barrier"],
        "baseline_ns": other["median_ns"],
        "note": "; ".join(filter(None, notes)),
        "stale": bool(row.get("stale") or other.get("stale")),
    }
    if not (row["median_ns"] > 0 and other["median_ns"] > 0):
        cause = "no time" if other["status"] == "ok" else f"the baseline is {other['status']}"
        return {**against, "verdict": "unmatched", "reason": row.get("reason") or cause}
    ratio = other["median_ns"] / row["median_ns"]
    factor = 1 + math.hypot(_margin(row), _margin(other))
    low, high, band = ratio / factor, ratio * factor, 1 + tolerance
    tests = {
        "faster": low > band,
        "slower": high < 1 / band,
        "same": 1 / band <= low <= high <= band,
    }
    verdict = next((word for word, holds in tests.items() if holds), "unclear")
    return {**against, "ratio": ratio, "ratio_low": low, "ratio_high": high, "verdict": verdict}


def _margin(row: Row) -> float:
    """Relative to the median; NaN, which makes the verdict unclear, for a row with no spread."""
    q1, q3, samples = (row.get(name, math.nan) for name in ("q1_ns", "q3_ns", "samples"))
    return float(median_margin(q1, q3, samples) / row["median_ns"]) if samples > 1 else math.nan
