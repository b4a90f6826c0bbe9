"""A figure with its caption: the takeaway, the losses, and whatever the picture could hide."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes

from .. import style
from ..plot.chart import plain_ticks, plot, title_and_key
from ..results.schema import disqualify
from .phrases import code, listed, name, places, publish, varying_axes
from .verdicts import Names, fastest, judged, losses, peers, versus

CAPTION_MARK = "barrierlab.caption"
# Lines that are nearer than this share of a panel's height read as one.
_TOUCHING = 0.015


def figure(
    table: pd.DataFrame,
    x: str | None = None,
    y: str = "median_ns",
    *,
    title: str,
    takeaway: str = "",
    ours: Names | None = None,
    rivals: Names | None = None,
    levels: Mapping[str, float] | None = None,
    xlabel: str = "",
    ylabel: str = "",
    **options: Any,
) -> None:
    """Shows `bl.plot` of a table or a comparison, and its caption. With no times, it says why."""
    table = disqualify(table).copy()
    # pandas copies a table's metadata deeply at every step, and a figure needs little of it.
    metadata = table.attrs.get("metadata", {})
    table.attrs = {"metadata": {key: metadata[key] for key in {"date", "figures"} & {*metadata}}}
    if y not in table or table[y].isna().all():
        publish(" ".join([f"**{title}:** nothing was timed.", *untimed(table)]))
        return
    drawn: Any = plot(table, x, y, title=title, floor=levels, **options).figure
    for ax in drawn.axes:
        ax.set_xlabel(style.literal(xlabel) or ax.get_xlabel())
        ax.set_ylabel(style.literal(ylabel, 33) or ax.get_ylabel())
    _display(drawn, caption(drawn, table, takeaway, ours, rivals))


def show(ax: Axes, table: pd.DataFrame, *, title: str, takeaway: str) -> None:
    """Shows what was drawn by hand on `canvas`, with a key of its labels and a caption."""
    drawn: Any = ax.figure
    for panel in drawn.axes:
        if panel.get_legend():
            panel.get_legend().remove()
        if panel.get_yscale() == "log":
            plain_ticks(panel.yaxis)
    title_and_key(drawn.axes, title)
    style.stamp(drawn, table)
    _display(drawn, caption(drawn, table, takeaway))


def caption(
    drawn: Any,
    table: pd.DataFrame,
    takeaway: str = "",
    ours: Names | None = None,
    rivals: Names | None = None,
) -> str:
    """The takeaway, then a list of all that a reader must know to trust the figure."""
    if ours is None:
        is_timed = {"barrier", "status", "median_ns"} <= {*table}
        ours = filter(style.is_tuned, table["barrier"].unique()) if is_timed else ()
    subjects = [ours] if isinstance(ours, str) else list(ours)
    verdicts, lost = [], []
    for subject in subjects:
        others = rivals
        if others is None and "verdict" not in table:
            others = [each for each in peers(table, subject) if not style.is_tuned(each)]
        lost += [f"**Loss:** {loss}" for loss in losses(table, subject, others)]
        # A loss to anything counts, but a gain is told against others' designs if there are any.
        known = [n for n in others or () if n in style.WORDS["contenders"] or "/" not in n]
        if len(rows := judged(table, subject, rivals or known or others)):
            verdicts.append(versus(rows, subject))
    takeaway = takeaway or " ".join(verdicts)
    items = (f"- {remark}" for remark in (*lost, *remarks(drawn, table)))
    return "\n".join([takeaway or _leader(table), "", *items])


def remarks(drawn: Any, table: pd.DataFrame) -> list[str]:
    """What a figure hides, what is in doubt on it, and what is missing from it."""
    return [*_hidden(drawn), *doubts(table), *untimed(table)]


def _leader(table: pd.DataFrame) -> str:
    """The takeaway of last resort: who is fastest at the last point."""
    if "verdict" in table:
        return " ".join(versus(table, barrier) for barrier in table["barrier"].unique())
    timed = table.dropna(subset="median_ns")
    axes = varying_axes(timed)
    last = timed.sort_values(axes, key=lambda axis: pd.to_numeric(axis, errors="coerce")).tail(1)
    point = last[axes].iloc[0].dropna().to_dict()
    where = places(last, axes).replace(" at", "At", 1)
    return ", ".join(filter(None, [where, fastest(timed, **point)]))


def doubts(table: pd.DataFrame) -> Iterator[str]:
    doubtful = table[style.is_doubtful(table)]
    if len(doubtful) > 6:
        who = listed(map(name, doubtful["barrier"]))
        yield f"Noisy, or timed while the clock moved: {len(doubtful)} points, of {who}."
    elif len(doubtful):
        axes = varying_axes(table)
        for (note, barrier), rows in doubtful.groupby(["note", "barrier"], sort=False):
            yield f"{style.as_text(note).capitalize()}: {name(barrier)}{places(rows, axes)}."


def untimed(table: pd.DataFrame) -> Iterator[str]:
    if {"status", "reason"} <= {*table}:
        missing = table[(table["status"] != "ok") | (table.get("verdict", "") == "unmatched")]
        for reason, rows in missing.groupby("reason", sort=False):
            who, why = listed(map(name, rows["barrier"])), style.as_text(reason).rstrip(".")
            # An axis on which every value is missing says nothing about where.
            axes = [a for a in varying_axes(table) if rows[a].nunique() < table[a].nunique()]
            yield f"No time for {who}{places(rows, axes)}: {why}."


def _hidden(drawn: Any) -> Iterator[str]:
    """Names each set of lines that run along one another in some panel."""
    sets = {frozenset(labels): None for ax in drawn.axes for labels in _overlapping(ax)}
    for labels in sets:
        if not any(labels < other for other in sets):
            plain = (label.replace("\N{ZERO WIDTH SPACE}", "") for label in sorted(labels))
            names = (_without_brackets(" ".join(label.split())) for label in plain)
            yield f"These lines overlap, and may hide one another: {listed(map(code, names))}."


def _overlapping(ax: Any) -> list[set[str]]:
    ax.autoscale_view()
    lines = {
        line.get_label(): dict((ax.transScale + ax.transLimits).transform(line.get_xydata()))
        for line in ax.get_lines()
        if line.get_transform() == ax.transData
        and line.get_linestyle() != "None"
        and not line.get_label().startswith("_")
    }
    sets: list[set[str]] = []
    for (first, a), (second, b) in combinations(lines.items(), 2):
        near = [abs(a[x] - b[x]) < _TOUCHING for x in a.keys() & b.keys()]
        if sum(near) >= max(2, min(len(a), len(b)) / 2):
            joined = {first, second}.union(*(s for s in sets if s & {first, second}))
            sets = [*(s for s in sets if not s & joined), joined]
    return sets


def _without_brackets(label: str) -> str:
    barrier, _, rest = label.partition(" (")
    return barrier + rest.rpartition(")")[2]


def _display(drawn: Any, words: str) -> None:
    display(drawn)  # type: ignore[no-untyped-call]
    plt.close(drawn)
    publish(words, **{CAPTION_MARK: True})
