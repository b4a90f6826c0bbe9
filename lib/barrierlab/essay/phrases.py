"""Names, numbers, ranges and lists as Markdown that reads well whatever the data."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from IPython.display import display

from .. import style
from ..results.schema import axis_names
from ..spec.catalogue import Selection, find

Row = Mapping[str, Any]


def publish(markdown: str, **marks: object) -> None:
    """Shows Markdown at once. The report reads `marks` to learn what part it plays."""
    display({"text/markdown": markdown, "text/plain": markdown}, metadata=marks, raw=True)  # type: ignore[no-untyped-call]


def code(text: object) -> str:
    """A code span that holds exactly this text."""
    text = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def name(barrier: str) -> str:
    """A contender as people know it: `grid/cooperative` is `grid.sync`."""
    return str(style.WORDS["contenders"].get(barrier, code(barrier)))


def both_names(barrier: str) -> str:
    known = style.WORDS["contenders"].get(barrier)
    return f"{code(barrier)} ({known})" if known else code(barrier)


def glossary(barriers: Selection) -> str:
    """A list that introduces each barrier by its names and its header's own summary."""
    items = []
    for header in find(barriers):
        is_named = name(header.name).replace("`", "") in header.summary
        names = code(header.name) if is_named else both_names(header.name)
        items.append(f"- {names}: {style.as_text(header.summary)}")
    return "\n".join(items)


def times(ratio: float) -> str:
    """A ratio with no more digits than its noise leaves."""
    if ratio >= 10:
        return f"{ratio:,.0f}×"
    return f"{ratio:.2f}×" if ratio >= 0.1 else f"{ratio:.2g}×"


def span(values: Iterable[float], unit: str = "") -> str:
    """Gives "2 to 8 PEs", or "8 PEs" if both ends read the same. The unit may be "×" or "%"."""
    numbers = [value for value in values if pd.notna(value)]
    if not numbers:
        return "an unmeasured amount"
    form: Any = {"×": times, "%": "{:.0%}".format}.get(unit, style.number)
    ends = " to ".join(dict.fromkeys(map(form, (min(numbers), max(numbers)))))
    return ends if unit in ("", "×", "%") else f"{ends} {unit}"


def listed(items: Iterable[object], last: str = "and") -> str:
    """Gives "a, b and c", with each item once."""
    *others, final = [*dict.fromkeys(map(str, items))] or ["none"]
    return f"{', '.join(others)} {last} {final}" if others else final


def varying_axes(table: pd.DataFrame) -> list[str]:
    """The axes that tell one barrier's rows apart, less any that follows from those before it."""
    found: list[str] = []
    for axis in axis_names(table):
        if table[axis].nunique() > 1:
            groups = table.groupby(["barrier", *found], dropna=False)
            if groups[axis].nunique().max() > 1:
                found.append(axis)
    return found


def places(rows: pd.DataFrame, axes: list[str], most: int = 4) -> str:
    """Where the rows were measured, as " at 2 and 8 blocks"; nothing if there is only one place."""
    axes = [axis for axis in axes if rows[axis].notna().any()]
    if not axes:
        return ""
    points = rows[axes].drop_duplicates().to_dict("records")
    if len(axes) == 1 and not any(isinstance(point[axes[0]], str) for point in points):
        *firsts, last = sorted(rows[axes[0]].dropna().unique())
        values = [*map(style.number, firsts), style.quantity(axes[0], last, rows)]
        return f" at {style.as_text(listed(values))}"
    named = [
        ", ".join(style.quantity(a, value, rows) for a, value in point.items() if pd.notna(value))
        for point in points[:most]
    ]
    more = f"; and {len(points) - most} more" if len(points) > most else ""
    return f" at {style.as_text('; '.join(named))}{more}"
