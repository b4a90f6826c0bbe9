"""`plot`: one line a barrier along any axis, or one dot a barrier at a single point."""

from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import style
from ..results.schema import axis_names, in_order, require, shown, sort
from ..spec.axes import as_list
from ..spec.errors import LabError

MAX_PANELS, MAX_LINES = 16, 48
_BARS = {"median_ns": "quartiles", "cycles": "quartiles", "ratio": "95% interval"}
_DASHES = ("-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (10, 3)))


def plot(
    table: pd.DataFrame,
    x: str | None = None,
    y: str = "median_ns",
    *,
    hue: str | Sequence[str] = (),
    col: str | None = None,
    logx: bool | None = None,
    logy: bool | None = None,
    floor: float | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws `y` against the axis `x`, with its spread, and returns the first panel.

    `x="barrier"` gives a dot a barrier. `hue` names axes that split a barrier's line, and `col` one
    that makes panels. Any other axis that varies does one of the two: no rows are averaged unasked.
    """
    hues = [str(name) for name in as_list(hue)]
    require(table, "barrier", y, *hues, *filter(None, (x, col)))
    if not pd.api.types.is_numeric_dtype(table[y]):
        raise LabError(f"y={y!r} is not a column of numbers")
    rows = table[table[y].notna()]
    if rows.empty:
        reasons = "; ".join(filter(None, dict.fromkeys(table.get("reason", ()))))
        raise LabError(f"no row has a value of {y} to plot" + (f": {reasons}" if reasons else ""))
    axes = [name for name in axis_names(rows) if name != y]
    x = x or next((a for a in axes if a != "device" and _varies(rows, a, ["barrier"])), "barrier")
    for name in axes:
        if _varies(rows, name, ["barrier", x, *hues, *filter(None, [col])]):
            makes_panels = rows[name].notna().all() and rows[name].nunique() <= 6
            if makes_panels and col is None and ax is None:
                col = name
            else:
                hues.append(name)
    panels = in_order(rows[col]) if col else [None]
    if len(panels) > (1 if ax else MAX_PANELS):
        raise LabError(f"{col} has {len(panels)} values, too many panels: select some rows first")
    lines = rows.groupby(["barrier", *hues], dropna=False).ngroups
    if lines > MAX_LINES:
        by = ", ".join(["barrier", *hues])
        raise LabError(f"{by} make {lines} lines, more than {MAX_LINES}: select some rows first")

    rows = _with_series(rows, y, hues)
    grid = [ax] if ax else _panels(len(panels), lines if x == "barrier" else 0)
    logy = _is_wide(rows[y]) if logy is None else logy
    for panel, value in zip(grid, panels, strict=True):
        part = rows[rows[col].isna() | (rows[col] == value)] if col else rows
        if x == "barrier":
            _dots(panel, part, rows, y, bool(logx or logy))
        else:
            _lines(panel, part, x, y, logx, logy, in_order(rows[x]))
        if level := floor or y == "ratio":
            mark = panel.axvline if x == "barrier" else panel.axhline
            mark(level, color="#777777", linestyle=":", label="floor" if floor else None)
        if col:
            panel.set_title(style.literal(f"{col} = {shown(value)}"), loc="left", fontsize=10)
        style.tidy(panel)
    for panel in grid:
        if not logy and x != "barrier" and rows[y].min() >= 0:
            # From zero, with the top left free to follow whatever is drawn later.
            panel.update_datalim([(0, 0)], updatex=False)
            panel.get_lines()[0].sticky_edges.y.append(0)
            panel.autoscale(axis="y")
        style.plain_ticks(panel.xaxis if x == "barrier" else panel.yaxis)
        if len(grid) > 1 and not panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            panel.set_ylabel("")
    _annotate(grid, table, y, title, own_figure=ax is None)
    return grid[0]


def _varies(rows: pd.DataFrame, name: str, given: list[str]) -> bool:
    if name in given or rows[name].nunique() < 2:
        return False
    return bool(rows.groupby([*dict.fromkeys(given)], dropna=False)[name].nunique().max() > 1)


def _is_wide(values: Sequence[float] | pd.Series, span: int = 12) -> bool:
    return min(values) > 0 and max(values) / min(values) > span


def _with_series(rows: pd.DataFrame, y: str, hues: list[str]) -> pd.DataFrame:
    """Adds each row's label, look and spread."""
    names, looks = style.labels(rows), style.looks(rows["barrier"])
    rows = sort(rows, list(names))
    variants = [
        style.literal(", ".join(f"{name}={shown(row[name])}" for name in hues if shown(row[name])))
        for row in rows.to_dict("records")
    ]
    pairs = zip(rows["barrier"], variants, strict=True)
    rows["_label"] = [", ".join(filter(None, (names[name], variant))) for name, variant in pairs]
    rows["_look"] = rows["barrier"].map(looks)
    rows["_dash"] = rows.groupby("barrier")["_label"].transform(lambda own: own.factorize()[0])
    rows["_low"], rows["_high"] = _spread(rows, y)
    return rows


def _spread(rows: pd.DataFrame, y: str) -> tuple[pd.Series, pd.Series]:
    if y == "median_ns" and {"q1_ns", "q3_ns"} <= {*rows}:
        return rows["q1_ns"], rows["q3_ns"]
    if y == "cycles" and "iqr_cycles" in rows:
        return rows[y] - rows["iqr_cycles"] / 2, rows[y] + rows["iqr_cycles"] / 2
    if y == "ratio" and "ratio_low" in rows:
        return rows["ratio_low"], rows["ratio_high"]
    return rows[y], rows[y]


def _panels(count: int, dots: int) -> list[Axes]:
    across = count if count <= 3 and not dots else 2 if dots or count == 4 else 3
    across = min(across, count)
    down = -(-count // across)
    height = 0.9 + 0.28 * dots if dots else 3.6 if count == 1 else 2.9
    _, grid = plt.subplots(
        down,
        across,
        figsize=(8, 0.5 + height * down),
        sharex=bool(dots),
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for unused in grid.flat[count:]:
        unused.remove()
    return list(grid.flat[:count])


def _series(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    for label, part in rows.groupby("_label", sort=False):
        yield label, part, {**part["_look"].iloc[0], "markersize": 5, "linewidth": 1.5}


def _errors(part: pd.DataFrame, y: str) -> Any:
    return np.nan_to_num([part[y] - part["_low"], part["_high"] - part[y]]).clip(min=0)


def _lines(
    ax: Axes, rows: pd.DataFrame, x: str, y: str, logx: bool | None, logy: bool, ticks: list[Any]
) -> None:
    words = any(isinstance(tick, str | bool) for tick in ticks)
    count = rows["_label"].nunique()
    for index, (label, part, look) in enumerate(_series(rows)):
        dash: Any = _DASHES[int(part["_dash"].iloc[0]) % len(_DASHES)]
        if part[x].isna().all():  # a barrier without this axis is level along it
            ax.axhline(part[y].median(), color=look["color"], linestyle=dash, label=label)
            continue
        part = part.dropna(subset=x)
        part = part.assign(_x=part[x].map(ticks.index) if words else part[x]).sort_values("_x")
        if words:
            part["_x"] += 0.6 * ((index + 0.5) / count - 0.5)
            look |= {"fillstyle": "full" if dash == "-" else "none", "markersize": 6}
        ax.plot(part["_x"], part[y], linestyle="none" if words else dash, label=label, **look)
        ax.vlines(part["_x"], part["_low"], part["_high"], color=look["color"], linewidth=1)
    if words:
        ax.set_xticks(range(len(ticks)), [style.literal(shown(tick)) for tick in ticks])
        if sum(len(shown(tick)) + 2 for tick in ticks) > 80 * ax.get_position().width:
            plt.setp(ax.get_xticklabels(), rotation=30, ha="right", rotation_mode="anchor")
    elif ticks:
        _scale_x(ax, ticks, logx)
    ax.set_yscale("log" if logy else "linear")
    ax.set(xlabel=style.axis_title(x, rows), ylabel=style.axis_title(y, rows))


def _scale_x(ax: Axes, ticks: list[Any], log: bool | None) -> None:
    """Ticks stand at the measured values, less those that would collide."""
    positive = [tick for tick in ticks if tick > 0] or [1]
    if log is None:
        log = _is_wide(positive) and np.median(ticks) < 0.35 * ticks[-1]
    if log and ticks[0] <= 0:
        ax.set_xscale("symlog", linthresh=positive[0], linscale=0.4)
    elif log:
        ax.set_xscale("log")
    ticks = [tick for tick in ticks if not (tick > 16 and tick % 2 and tick - 1 in ticks)]
    places = ax.xaxis.get_transform().transform(np.array(ticks, dtype=float))
    letter = (places[-1] - places[0]) * 0.013 / ax.get_position().width
    kept = [len(ticks) - 1]
    for index in reversed(range(len(ticks) - 1)):
        letters = len(style.number(ticks[index]) + style.number(ticks[kept[-1]])) / 2 + 1.5
        if places[kept[-1]] - places[index] >= letters * letter:
            kept.append(index)
    ax.set_xticks([ticks[i] for i in kept], [style.number(ticks[i]) for i in kept])
    ax.set_xticks([], minor=True)


def _dots(ax: Axes, rows: pd.DataFrame, every: pd.DataFrame, y: str, log: bool) -> None:
    order = list(every.groupby("_label", sort=False)[y].median().sort_values().index)
    for label, part, look in _series(rows):
        place, look = order.index(label), look | {"markersize": 7}
        ax.errorbar(part[y], [place] * len(part), xerr=_errors(part, y), linestyle="none", **look)
        at = (max(part[y].max(), part["_high"].max()), place)
        text = style.number(part[y].median())
        note = ax.annotate(text, at, (7, 0), textcoords="offset points", va="center", fontsize=8)
        note.set_bbox({"color": "white", "pad": 0})
    ax.set_yticks(range(len(order)), order)
    ax.set(ylim=(len(order) - 0.5, -0.5), xlabel=style.axis_title(y, rows))
    low, high = every[y].min(), max(every[y].max(), every["_high"].max())
    if log:
        ax.set(xscale="log", xlim=(low / 1.5, high * 2))
    else:
        ax.set_xlim(min(0, 1.1 * low), 1.15 * high or 1)


def _annotate(
    grid: list[Axes], table: pd.DataFrame, y: str, title: str | None, *, own_figure: bool
) -> None:
    figure: Any = grid[0].figure
    entries = {str(line.get_label()): line for ax in grid for line in ax.get_lines()}
    entries = {label: line for label, line in entries.items() if not label.startswith("_")}
    options: dict[str, Any] = {"frameon": False, "fontsize": 9, "handlelength": 2.6}
    if entries and own_figure and len(grid) > 1:
        longest = max(len(label) for label in entries)
        options |= {"loc": "outside upper left", "ncols": max(1, 105 // (longest + 9))}
        figure.legend(entries.values(), entries, title=title, alignment="left", **options)
        figure.legends[0].get_title().set_fontsize(11)
    else:
        if entries:
            beside: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if own_figure else {}
            # Two lines for a long label, which would otherwise take its width from the chart.
            folded = [label.replace(" (orders", "\n(orders") for label in entries]
            grid[0].legend(entries.values(), folded, **options, **beside)
        if title and own_figure:
            figure.suptitle(title, x=0.01, ha="left", fontsize=11)
        elif title:
            grid[0].set_title(title, loc="left", fontsize=10)
    if own_figure and len(grid) == 1:
        figure.set_figheight(max(figure.get_figheight(), 1.3 + 0.21 * len(entries)))

    remarks = [f"bars: {_BARS[y]}"] if y in _BARS else []
    for status in ("failed", "hung"):
        if "status" in table and (names := {*table.loc[table["status"] == status, "barrier"]}):
            remarks.append(f"{status} at some points: {', '.join(sorted(names))}")
    # A figure whose panels were drawn one by one offers the data of them all.
    figure.tables = [*getattr(figure, "tables", ()), table]
    whole = pd.concat(figure.tables)
    whole.attrs = table.attrs
    style.stamp(figure, whole, " · ".join(remarks))
