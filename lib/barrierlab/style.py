"""What every figure has in common: a barrier's colour and label, units, and the stamp."""

import zlib
from collections.abc import Iterable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from .results.csv_text import to_csv
from .spec.catalogue import ORDERS, shipped_paths
from .spec.families import FAMILIES

# From the colour-blind-safe palettes of Okabe and Ito, and of Tol. The marker differs too.
BASELINE, TUNED = "#000000", "#d55e00"
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"),
    *("#882255", "#999933", "#332288", "#888888"),
)
_MARKERS = "sD^vPX<>ph"
_TITLES = {
    "median_ns": "time a round (ns)",
    "p99_ns": "99th percentile of a round (ns)",
    "cycles": "time a round (SM cycles)",
    "p99_cycles": "99th percentile of a round (SM cycles)",
    "ratio": "speed against the baseline (×)",
    "gb_per_s": "bandwidth (GB/s)",
    "threads": "threads a block",
    "skew_ns": "arrival skew (ns)",
    "work_ns": "work between arrive and wait (ns)",
    "grids": "barriers at once",
}


def looks(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each barrier's `color` and `marker`. A shipped barrier's are the same in every figure."""
    names, shipped = list(dict.fromkeys(names)), list(shipped_paths())
    fixed = {name: TUNED for name in shipped if name.endswith("/tuned")}
    # Launches are drawn beside grid barriers, whose baseline is the one to stand out.
    fixed |= {each.baseline: BASELINE for each in FAMILIES.values() if not each.is_kernel_boundary}
    fixed |= {"tuned": TUNED, "grid.sync": BASELINE}  # whole programs that are built on them
    others = [name for name in shipped if name not in fixed]
    found = {}
    for name in sorted(names, key=lambda name: (name not in shipped, name)):
        if name in fixed:
            peers = sorted(peer for peer in fixed if fixed[peer] == fixed[name])
            marker = "o" if name.startswith("grid/") else _MARKERS[peers.index(name) % 10]
            found[name] = {"color": fixed[name], "marker": marker}
            continue
        index = others.index(name) if name in others else zlib.crc32(name.encode())
        free = {*_COLOURS} - {look["color"] for look in found.values()}
        while name not in others and free and _COLOURS[index % len(_COLOURS)] not in free:
            index += 1
        found[name] = {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % 10]}
    return found


def labels(table: pd.DataFrame) -> dict[str, str]:
    """Each barrier's name, and whether it orders less than another in the table or is stale."""
    strongest = max(set(table.get("orders", ())) & {*ORDERS}, key=ORDERS.index, default=ORDERS[0])
    found = {}
    for name, rows in table.groupby("barrier", sort=False):
        weaker = set(rows.get("orders", ())) & {*ORDERS[: ORDERS.index(strongest)]}
        marks = [f"orders {each}" for each in sorted(weaker)]
        marks += ["stale"] * any(rows.get("stale", ()))
        found[name] = literal(f"{name} ({'; '.join(marks)})" if marks else name)
    return found


def literal(text: str) -> str:
    """Keeps matplotlib from reading a name as mathematics, or hiding it for its underscore."""
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")


def axis_title(column: str, table: pd.DataFrame) -> str:
    if column == "participants":
        families = {name.split("/")[0] for name in table["barrier"]} & {*FAMILIES}
        kinds = {FAMILIES[family].participants_are for family in families}
        return kinds.pop() if len(kinds) == 1 else column
    stem, _, unit = column.rpartition("_")
    has_unit = stem and unit in ("ns", "us", "ms", "bytes", "cycles")
    title = literal(f"{stem} ({unit})" if has_unit else column).replace("_", " ")
    return _TITLES.get(column, title)


def number(value: float, _position: Any = None) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def plain_ticks(axis: Axis) -> None:
    """1,000 rather than 10³, with ticks between the decades if there are few of them."""
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        steps = (1,) if high / low > 300 else (1, 2, 5) if high / low > 8 else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=steps) if high / low > 3 else MaxNLocator(6))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(number))


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6", linewidth=0.7)
    ax.set_axisbelow(True)
    ax.tick_params(labelsize=9)


def stamp(figure: Figure, table: pd.DataFrame, remark: str = "") -> None:
    """Names the GPU and the date under a figure, and attaches its data for the report."""
    date = str(table.attrs.get("metadata", {}).get("date", ""))[:10]
    parts = [", ".join(dict.fromkeys(table.get("device", ()))), date, remark]
    if any(table.get("stale", ())):
        parts.append("stale: the source has changed since")
    text = literal(" · ".join(filter(None, parts)))
    figure.supxlabel(text, x=0.01, ha="left", fontsize=8, color="#555555", wrap=True)
    axes = figure.axes[0]
    titles = [figure.get_suptitle(), axes.get_title("left"), axes.get_title(), axes.get_ylabel()]
    about = next(filter(None, titles), axes.get_xlabel())

    def bundle(**_: object) -> dict[str, str]:
        return {"text/csv": to_csv(table), "text/plain": f"{about}. {text}"}

    figure._repr_mimebundle_ = bundle  # type: ignore[attr-defined]
