"""`plot`: one line a barrier along any axis, or one dot a barrier at a single point."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

from .. import style
from ..results.schema import axis_names, in_order, require, sort
from ..spec.axes import as_list
from ..spec.errors import LabError

MAX_PANELS, MAX_LINES = 16, 48
# In inches: so narrow that 10-point text keeps its size on a phone.
WIDTH = 5.0
_BARS = {"median_ns": "quartiles", "cycles": "quartiles", "ratio": "95% interval"}
_SPREADS = {"median_ns": ("q1_ns", "q3_ns"), "ratio": ("ratio_low", "ratio_high")}
_DOUBTFUL = "noisy, or clock moved"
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
    floor: float | Mapping[str, float] | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws `y` against the axis `x`, with its spread, and returns the first panel.

    `x="barrier"` gives a dot a barrier. `hue` names axes that split a barrier's line, and `col` one
    that makes panels. Any other axis that varies does one of the two: no rows are averaged unasked.
    A whole study gets a figure for each of its sections.
    """
    hues = [str(name) for name in as_list(hue)]
    require(table, "barrier", y, *hues, *filter(None, (x, col)))
    if not pd.api.types.is_numeric_dtype(table[y]):
        raise LabError(f"y={y!r} is not a column of numbers")
    if (rows := table[table[y].notna()]).empty:
        reasons = "; ".join(filter(None, dict.fromkeys(table.get("reason", ()))))
        raise LabError(f"no row has a value of {y} to plot" + (f": {reasons}" if reasons else ""))
    if len({*rows.get("section", ())}) > 1 and not (ax or "section" in (x, col, *hues)):
        options: Any = {"hue": hue, "col": col, "logx": logx, "logy": logy, "floor": floor}
        drawn = [
            plot(part, x, y, title=f"{title or 'Section'}: {name}", **options)
            for name, part in table.groupby("section", sort=False)
            if part[[y, *filter(None, [x, col])]].notna().any().all()
        ]
        return drawn[0]
    axes = [name for name in axis_names(rows) if name != y]
    varying = [name for name in axes if name != "device" and _varies(rows, name, ["barrier"])]
    x = x or max(varying, key=lambda a: rows.groupby(["barrier", a]).ngroups, default="barrier")
    for name in sorted(axes, key=lambda name: rows[name].nunique()):
        if _varies(rows, name, ["barrier", x, *hues, *filter(None, [col])]):
            makes_panels = rows[name].notna().all() and rows[name].nunique() <= 6
            if makes_panels and col is None and ax is None:
                col = name
            else:
                hues.append(name)
    panels = in_order(rows[col]) if col else [None]
    if len(panels) > (1 if ax else MAX_PANELS):
        raise LabError(f"{col} has {len(panels)} values, too many panels: select some rows first")
    if (lines := rows.groupby(by := ["barrier", *hues], dropna=False).ngroups) > MAX_LINES:
        raise LabError(f"{', '.join(by)} make {lines} lines, over {MAX_LINES}: select some rows")

    rows = _with_series(rows, y, hues)
    grid = [ax] if ax else canvas(len(panels), 0.7 + 0.36 * lines if x == "barrier" else 0)
    logy = _is_wide(rows[y]) if logy is None else logy
    levels = {"floor": floor} if isinstance(floor, int | float) else floor or {}
    for panel, value in zip(grid, panels, strict=True):
        part = rows[rows[col].isna() | (rows[col] == value)] if col else rows
        if x == "barrier":
            _dots(panel, part, rows, y, bool(logx or logy))
        else:
            _lines(panel, part, x, y, logx, logy, in_order(rows[x]))
        mark = panel.axvline if x == "barrier" else panel.axhline
        for index, (name, level) in enumerate(levels.items()):
            label = style.literal(f"{name}: {style.number(level)}")
            mark(level, color="#777777", linestyle=_DASHES[(2 + index) % 6], label=label)
        if y == "ratio":
            mark(1, color="#777777", linewidth=1)
        if col:
            panel.set_title(style.literal(style.quantity(col, value, rows)), loc="left", size=10)
    for panel in grid:
        plain_ticks(panel.xaxis if x == "barrier" else panel.yaxis)
    if ax:
        ax.set_title(style.literal(title or ""), loc="left", size=10)
        ax.legend(_key(grid).values(), _key(grid), frameon=False)
    else:
        title_and_key(grid, title or "")
    _stamp(grid[0].figure, table, y)
    return grid[0]


def canvas(count: int = 1, height: float = 0) -> list[Axes]:
    """Empty panels, each `height` inches tall. Up to four stand in one column."""
    across, down = (1, count) if count <= 4 else (2, (count + 1) // 2)
    size = WIDTH * across, 0.4 + down * (height or (3.0 if count == 1 else 2.5))
    figure = plt.figure(figsize=size, layout="constrained")
    grid = [figure.add_subplot(down, across, 1 + index, axisbelow=True) for index in range(count)]
    for ax in grid:
        ax.sharey(grid[0])
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#e6e6e6", linewidth=0.7)
    return grid


def plain_ticks(axis: Any) -> None:
    """1,000 rather than 10³, with ticks between the decades if there are few of them."""
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        steps = (1,) if high / low > (40 if axis.axis_name == "x" else 300) else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=steps) if high / low > 5 else MaxNLocator(5))
        axis.set_ticks([], minor=True)
    axis.set_major_formatter(FuncFormatter(style.number))


def _varies(rows: pd.DataFrame, name: str, given: list[str]) -> bool:
    groups = rows.groupby([*dict.fromkeys(given)], dropna=False)
    return name not in given and bool(groups[name].nunique().max() > 1)


def _is_wide(values: Sequence[float] | pd.Series) -> bool:
    return min(values) > 0 and max(values) / min(values) > 12


def _with_series(rows: pd.DataFrame, y: str, hues: list[str]) -> pd.DataFrame:
    """Adds each row's label, look and spread."""
    names = style.labels(rows)
    rows = sort(rows, list(names))

    def label(row: Any) -> str:
        variant = (style.quantity(hue, row[hue], rows) for hue in hues if pd.notna(row[hue]))
        return ", ".join([names[row["barrier"]], *variant])

    rows["_label"] = [label(row) for row in rows.to_dict("records")]
    # One barrier's variants differ by colour; several barriers' variants, by their dashes.
    owner = rows["barrier" if len(names) > 1 or not hues else "_label"]
    rows["_look"] = owner.map(style.looks(owner))
    rows["_dash"] = rows.groupby(owner)["_label"].transform(lambda own: own.factorize()[0])
    low, high = (rows.get(name, rows[y]) for name in _SPREADS.get(y, (y, y)))
    half = rows.get("iqr_cycles", 0) / 2 if y == "cycles" else 0
    rows["_low"], rows["_high"] = low - half, high + half
    rows["_doubtful"] = style.is_doubtful(rows)
    return rows


def ring(ax: Axes, x: pd.Series, y: pd.Series, doubtful: pd.Series) -> None:
    if doubtful.any():
        look: Any = {"color": "#c00000", "marker": "o", "markersize": 12, "fillstyle": "none"}
        ax.plot(x[doubtful], y[doubtful], linestyle="none", label=_DOUBTFUL, **look)


def _lines(
    ax: Axes, rows: pd.DataFrame, x: str, y: str, logx: bool | None, logy: bool, ticks: list[Any]
) -> None:
    words = any(isinstance(tick, str | bool) for tick in ticks)
    count = rows["_label"].nunique()
    for index, (label, part) in enumerate(rows.groupby("_label", sort=False)):
        label, look = style.literal(label, 56), {**part["_look"].iloc[0], "markersize": 5}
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
        ring(ax, part["_x"], part[y], part["_doubtful"])
    if words:
        room = max(45 // len(ticks), 10)
        ax.set_xticks(range(len(ticks)), [style.literal(style.number(t), room) for t in ticks])
        if len(ticks) > 5:
            plt.setp(ax.get_xticklabels(), rotation=30, ha="right", rotation_mode="anchor")
    elif ticks:
        _scale_x(ax, ticks, logx)
    ax.set_yscale("log" if logy else "linear")
    if not logy and rows[y].min() >= 0:
        # From zero, with the top left free to follow whatever is drawn later.
        ax.update_datalim([(0, 0)], updatex=False)
        ax.get_lines()[0].sticky_edges.y.append(0)
        ax.autoscale(axis="y")
    ax.set_xlabel(style.literal(style.axis_title(x, rows)))
    ax.set_ylabel(style.literal(style.axis_title(y, rows), 33))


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
    letter = (places[-1] - places[0]) * 0.1 / (ax.bbox.width / ax.figure.dpi)
    kept = [len(ticks) - 1]
    for index in reversed(range(len(ticks) - 1)):
        letters = len(style.number(ticks[index]) + style.number(ticks[kept[-1]])) / 2 + 1
        if places[kept[-1]] - places[index] >= letters * letter:
            kept.append(index)
    ax.set_xticks([ticks[i] for i in kept], [style.number(ticks[i]) for i in kept])
    ax.set_xticks([], minor=True)


def _dots(ax: Axes, rows: pd.DataFrame, every: pd.DataFrame, y: str, log: bool) -> None:
    order = list(every.groupby("_label", sort=False)[y].median().sort_values().index)
    for _, part in rows.groupby("_label"):
        places, look = part["_label"].map(order.index), part["_look"].iloc[0]
        ax.plot(part[y], places, linestyle="none", markersize=7, **look)
        ax.hlines(places, part["_low"], part["_high"], color=look["color"])
        ring(ax, part[y], places, part["_doubtful"])
        at = (max(part[y].max(), part["_high"].max()), places.iloc[0])
        ax.annotate(style.number(part[y].median()), at, (8, -3.5), textcoords="offset points")
    ax.set_yticks(range(len(order)), [style.literal(label, 30) for label in order])
    ax.set(ylim=(len(order) - 0.5, -0.5), xlabel=style.literal(style.axis_title(y, rows)))
    low, high = every[y].min(), max(every[y].max(), every["_high"].max())
    limits = (low / 1.5, 4 * high) if log else (min(0, 1.1 * low), 1.35 * high or 1)
    ax.set(xscale="log" if log else "linear", xlim=limits)


def _stamp(figure: Any, table: pd.DataFrame, y: str) -> None:
    remarks = [f"bars: {_BARS[y]}"] if y in _BARS else []
    for status in ("failed", "hung"):
        if "status" in table and (names := {*table.loc[table["status"] == status, "barrier"]}):
            remarks.append(f"{status} at some points: {', '.join(sorted(names))}")
    # A figure whose panels were drawn one by one offers the data of them all.
    figure.tables = [*getattr(figure, "tables", ()), table]
    whole = pd.concat(figure.tables)
    whole.attrs = table.attrs
    style.stamp(figure, whole, " · ".join(remarks))


def _key(grid: list[Axes]) -> dict[str, Any]:
    pairs = (pair for ax in grid for pair in zip(*ax.get_legend_handles_labels(), strict=True))
    return {label: mark for mark, label in sorted(pairs, key=lambda pair: pair[1] == _DOUBTFUL)}


def title_and_key(grid: list[Axes], title: str) -> None:
    """Puts them above the panels, and makes the figure taller by as much."""
    figure: Any = grid[0].figure
    entries = _key(grid)
    letters = int(12.5 * figure.get_figwidth())
    columns = max(1, letters // (max(map(len, entries), default=0) + 7))
    look = {"loc": "outside upper left", "alignment": "left", "frameon": False, "borderpad": 0}
    key = figure.legend(entries.values(), entries, ncols=columns, columnspacing=1, **look)
    key.set_title(style.literal(title, letters * 3 // 4), {"size": 11, "weight": "bold"})
    figure.set_figheight(figure.get_figheight() + key.get_window_extent().height / figure.dpi)
