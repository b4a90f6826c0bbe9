"""What one axis does to a time: its best setting, its effect, and the time beyond it."""

import pandas as pd

from .. import style
from ..results.compare import compare
from ..results.schema import axis_names
from .phrases import name, times

_TIMES = ["median_ns", "q1_ns", "q3_ns"]


def best_setting(table: pd.DataFrame, *axes: str) -> pd.DataFrame:
    """Each contender's fastest row along some tunables, as its own users would have tuned it."""
    point = ["barrier", *(other for other in axis_names(table) if other not in axes)]
    fastest = table.sort_values("median_ns").drop_duplicates(point)
    return fastest.sort_index().drop(columns=[*axes], errors="ignore")


def beyond(table: pd.DataFrame, axis: str) -> pd.DataFrame:
    """The table with a delay in nanoseconds, such as `skew_ns`, taken from its times."""
    return table.assign(**{time: table[time] - table[axis] for time in _TIMES if time in table})


def effect(table: pd.DataFrame, axis: str) -> str:
    """A sentence for each contender, on its best setting of an axis against its worst."""
    sentences = []
    for barrier, rows in table.dropna(subset="median_ns").groupby("barrier", sort=False):
        ends = rows.sort_values("median_ns").iloc[[0, -1]]
        first, last = ends[axis]
        best, worst = map(style.as_text, (style.quantity(axis, first, rows), style.number(last)))
        pair = ends[["status", "samples", *_TIMES]].assign(barrier=["best", "worst"])
        verdict = compare(pair, "worst").iloc[0]
        if verdict["verdict"] == "faster":
            gain = times(verdict["ratio"])
            sentences.append(f"{name(barrier)} is {gain} as fast with {best} as with {worst}.")
        else:
            sentences.append(f"For {name(barrier)} the differences are within the noise.")
    return " ".join(sentences)
