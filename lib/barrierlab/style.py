"""What every figure has in common: a barrier's colour and label, words, units, and the stamp."""

import re
import textwrap
import tomllib
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .results.schema import to_csv
from .spec.catalogue import ORDERS
from .spec.families import FAMILIES

WORDS = tomllib.loads((Path(__file__).parent / "plot/words.toml").read_text(encoding="utf-8"))
# From the colour-blind-safe palettes of Okabe and Ito, and of Tol. The marker differs too.
BASELINE, TUNED = "#000000", "#d55e00"
_COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#332288", "#777777")
_MARKERS = ("s", "D", "^", "v", "P", "X", "<", ">", "p")


def looks(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each name's `color` and `marker`: the same in every figure, unless another has them."""
    baselines = {each.baseline for each in FAMILIES.values() if not each.is_kernel_boundary}
    found: dict[str, dict[str, str]] = {}
    for name in sorted({*names}):
        colours, markers = (Random(name).sample(each, len(each)) for each in (_COLOURS, _MARKERS))
        used = [part for look in found.values() for part in (*look.values(), (*look.values(),))]
        colour = min(colours, key=used.count)
        marker = min(markers, key=lambda marker: ((colour, marker) in used, used.count(marker)))
        special = TUNED if is_tuned(name) else BASELINE
        if (is_tuned(name) or name in (*baselines, "grid.sync")) and special not in used:
            colour, marker = special, "o"
        found[name] = {"color": colour, "marker": marker}
    return found


def is_tuned(name: str) -> bool:
    """Whether this is a recommended primitive, or a whole program that is built on them."""
    return name.rpartition("/")[2].partition(" ")[0] == "tuned"


def labels(table: pd.DataFrame) -> dict[str, str]:
    """Each barrier's name, what people know it as, and whether it orders less or is stale."""
    strongest = max(set(table.get("orders", ())) & {*ORDERS}, key=ORDERS.index, default=ORDERS[0])
    found = {}
    for name, rows in table.groupby("barrier", sort=False):
        weaker = set(rows.get("orders", ())) & {*ORDERS[: ORDERS.index(strongest)]}
        marks = [WORDS["contenders"].get(name, "").replace("`", "")]
        marks += [*map("orders {}".format, weaker), "stale" if any(rows.get("stale", ())) else ""]
        found[name] = f"{name} ({'; '.join(filter(None, marks))})" if any(marks) else name
    return found


def literal(text: str, width: int = 200) -> str:
    """Wraps text, and keeps matplotlib from reading it as mathematics or hiding a `_name`."""
    wrapped = textwrap.fill(text, width, break_long_words=False)
    return re.sub("^_", "\N{ZERO WIDTH SPACE}_", wrapped.replace("$", r"\$"))


def as_text(words: object) -> str:
    """Markdown that shows exactly these words, on one line."""
    return re.sub(r"[\\`*_\[\]<>#|&~$!]", r"\\\g<0>", " ".join(str(words).split()))


def axis_title(column: str, table: pd.DataFrame) -> str:
    if column == "participants":
        families = {name.split("/")[0] for name in table.get("barrier", ())} & {*FAMILIES}
        kinds = {FAMILIES[family].participants_are for family in families}
        return kinds.pop() if len(kinds) == 1 else column
    rounds = pd.to_numeric(table.get("rounds_per_launch", pd.Series()), errors="coerce")
    if column == "median_ns" and rounds.notna().any():
        return "time of the launch (ns)"
    title = re.sub(r"_(ns|us|ms|bytes|cycles)$", r" (\1)", column).replace("(us)", "(µs)")
    return str(WORDS["columns"].get(column, title.replace("_", " ")))


def number(value: Any, _position: object = None) -> str:
    """A number to three digits or to the unit, or a word as people say it."""
    if isinstance(value, str | bool):
        return str(WORDS["values"].get(value, value))
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def quantity(column: str, value: Any, table: pd.DataFrame) -> str:
    """One value of an axis, such as "132 blocks", "500 ns of arrival skew" or "operation: sum"."""
    title, _, unit = axis_title(column, table).removesuffix(")").partition(" (")
    if isinstance(value, str | bool):
        return f"{title}: {number(value)}"
    words = f"{unit} of {title}" if unit else title
    singular = re.sub(r"(?<=\w\w)s\b", "", words, count=1) if unit != "ns" else words
    return f"{number(value)} {singular if value == 1 else words}"


def is_doubtful(table: pd.DataFrame) -> pd.Series:
    """Which rows were noisy, or were timed while the clock moved."""
    notes = table.get("note", pd.Series("", table.index))
    return notes.astype(str).str.contains("noisy|clock moved", na=False)


def stamp(figure: Figure, table: pd.DataFrame, remark: str = "") -> None:
    """Names the GPU and the date under a figure, and attaches its data for the report."""
    date = str(table.attrs.get("metadata", {}).get("date", ""))[:10]
    parts = [", ".join(dict.fromkeys(table.get("device", ()))), date, remark]
    parts.append("stale: the source has changed since" if any(table.get("stale", ())) else "")
    text = " · ".join(filter(None, parts))
    wrapped = literal(text, int(13 * figure.get_figwidth()))
    figure.supxlabel(wrapped, x=0.01, ha="left", fontsize=9.5, color="#555555")
    figure._repr_mimebundle_ = lambda **_: {"text/plain": text, "text/csv": to_csv(table)}  # type: ignore[attr-defined]
