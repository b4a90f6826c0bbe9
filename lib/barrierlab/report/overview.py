"""The figures and rows that sum up a card: its applications, and the ladder of its primitives."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .. import style
from ..essay import code, listed, losses, name, span, speed, times
from ..essay.verdicts import judged
from ..experiments import applications
from ..plot.chart import canvas, plain_ticks, ring, title_and_key
from .advice import WITH_DATA, Advice, Row

_APPLICATIONS = "applications"
_ROLES = {
    "recommended": (style.TUNED, "o"),
    "its rival": (style.BASELINE, "s"),
    "a kernel boundary": ("#0072b2", "D"),
}
# A larger ratio to a library would flatten the rest, so the caption gives it.
_MOST_CHARTED = 10
_RIVALS = {"the fastest rival": (style.TUNED, "o"), "the best library": ("#0072b2", "D")}


def applications_of(advice: Advice) -> list[Row]:
    """Each application's headline row. `against` holds it and its comparison with the library,
    and `losses` says at which of the application's sizes something else wins.
    """
    if (table := advice.tables.get(_APPLICATIONS)) is None or "application" not in table:
        return []
    table = table.drop(columns=["participants", "threads", "layout"], errors="ignore")
    rows: list[Row] = applications.headline(table).to_dict("records")
    for row in rows:
        row["against"] = [row | {"known_as": style.as_text(row["rival"])}]
        sizes = table[table["application"] == row["application"]]
        rivals = [each for each in sizes["barrier"].unique() if not style.is_tuned(each)]
        title = style.number(row["application"])
        found = losses(sizes, row["barrier"], rivals, subject="ours")
        row["losses"] = [f"In the {style.as_text(title)}, {loss}" for loss in found]
        if pd.notna(row["library"]) and row["library"] != row["baseline"]:
            against = judged(sizes, row["barrier"], row["library"])
            at_its_size = against[against["baseline_ns"] == row["library_ns"]]
            for other in at_its_size.head(1).to_dict("records"):
                row["against"].append(other | {"known_as": style.as_text(row["library"])})
    return rows


def applications_takeaway(rows: list[Row]) -> str:
    won = [row["ratio"] for row in rows if row["verdict"] == "faster"]
    lines = [f"Ours is faster than its fastest rival in {len(won)} of these {len(rows)} cases"]
    lines[0] += f": {span(won, '×')} as fast.\n" if won else ".\n"
    lines += [
        f"- {row['work']}: ours is {speed(row, style.as_text(row['rival']))}."
        for row in rows
        if row["verdict"] != "faster"
    ]
    if off := [
        f"{row['work']} is {speed(each, each['known_as'])}"
        for row in rows
        for each in row["against"][1:]
        if each["ratio"] > _MOST_CHARTED
    ]:
        lines.append(f"- Off the chart: {'; '.join(off)}.")
    lines += dict.fromkeys(f"- **Loss:** {loss}" for row in rows for loss in row["losses"])
    return "\n".join(lines)


def applications_figure(advice: Advice, rows: list[Row]) -> Figure:
    dots = pd.DataFrame(
        each | {"group": row["work"], "label": each["known_as"], "role": role}
        for row in rows
        for each, role in zip(row["against"], _RIVALS, strict=False)
        if each is row["against"][0] or each["ratio"] <= _MOST_CHARTED
    )
    figure = grouped_dots(dots, "ratio", _RIVALS, "Ours, in real kernels", advice.metadata)
    figure.axes[0].axvline(1, color="#555555", linewidth=1, zorder=1)
    figure.axes[0].set_xlabel("our speed against it (×)")
    return figure


def ladder(advice: Advice) -> Figure:
    """Each recommendation beside its rivals, all from one point of one sweep."""
    dots = []
    for advised in advice.recommendations:
        cost = advised.cost
        data = "with data" if WITH_DATA in advised.costs else "bare rounds"
        data = data if cost.rounds is None else "a whole launch"
        group = f"{advised.job}\n{advised.participants}; {data}; orders {advised.header.orders}"
        fastest = cost.beside.sort_values("median_ns").drop_duplicates("barrier")
        beside = {row["barrier"]: row for row in fastest.to_dict("records")}
        roles = {advised.header.name: "recommended"}
        roles |= {row["baseline"]: "its rival" for row in cost.against}
        roles |= {row["baseline"]: "a kernel boundary" for row in cost.against_boundary}
        for barrier, role in roles.items():
            label = barrier if role == "recommended" and cost.against else name(barrier)
            dots.append(beside[barrier] | {"group": group, "label": label, "role": role})
    title = "What one round costs"
    return grouped_dots(pd.DataFrame(dots), "median_ns", _ROLES, title, advice.metadata)


def ladder_takeaway(advice: Advice) -> str:
    by_time = sorted(advice.recommendations, key=lambda advised: advised.cost.row["median_ns"])
    ends = (
        f"{style.number(each.cost.row['median_ns'])} ns for {code(each.header.name)}"
        for each in (by_time[0], by_time[-1])
    )
    lines = [f"The times run from {listed(ends, 'up to')}.", _floors(advice), "\n"]
    for advised in advice.recommendations:
        for row in (*advised.cost.against, *advised.cost.against_boundary):
            if row["verdict"] == "slower":
                loss = f"with {advised.participants}, {code(row['barrier'])} is {speed(row)}"
                lines.append(f"\n- **Loss:** {loss}.")
    return " ".join(lines)


def _floors(advice: Advice) -> str:
    """The physical limits between SMs, in a sentence, if they were measured."""
    if "floor" not in advice.tables:
        return ""
    medians = advice.tables["floor"].groupby("barrier")["median_ns"].median()
    signal, fence = (medians.get(f"floor/{n}") for n in ("signal", "fence_release_device"))
    if pd.isna(signal) or pd.isna(fence):
        return ""
    return (
        f"Between SMs, one signal takes {style.number(signal)} ns, and a release fence "
        f"{style.number(fence)} ns more: that is the floor for a grid."
    )


def grouped_dots(
    dots: pd.DataFrame,
    x: str,
    roles: Mapping[str, tuple[str, str]],
    title: str,
    metadata: Mapping[str, Any],
) -> Figure:
    """A dot for each row, beside its `label`, under its `group` and in the look of its `role`."""
    heading_lines = sum(group.count("\n") + 1.5 for group in dots["group"].unique())
    (ax,) = canvas(1, 0.6 + 0.2 * (len(dots) + heading_lines))
    figure: Any = ax.figure
    places, place = {}, 0.0
    for group, rows in dots.groupby("group", sort=False):
        for index, line in enumerate(group.splitlines()):
            look: Any = {"weight": "bold"} if index == 0 else {"color": "#555555"}
            place += 1 if index else 1.5
            at: Any = {"xycoords": ("figure fraction", "data"), "va": "center"}
            heading = ax.annotate(style.literal(line), (0.01, place), **at, **look)
            heading.set(in_layout=False, bbox={"color": "white", "pad": 1})
        for index in rows.index:
            place += 1
            places[index] = place
    y = pd.Series(places)[dots.index]
    for role, rows in dots.groupby("role", sort=False):
        colour, marker = roles[role]
        ax.plot(rows[x], y[rows.index], marker, color=colour, label=style.literal(role))
    ring(ax, dots[x], y, style.is_doubtful(dots))
    low, high = min(dots[x].min(), 1 if x == "ratio" else dots[x].min()), dots[x].max()
    # The names need room beside the dots, and most of it if the dots are close together.
    room = max(high / low, 2) ** 0.1
    left, right = (
        (low / room, high * room**2) if high / low > 20 else (low / room**8, high * room**3.5)
    )
    ax.set(xscale="log", xlim=(left, right), ylim=(y.max() + 0.8, 0.8), yticks=[])
    for value, place, label in zip(dots[x], y, dots["label"], strict=True):
        words = times(value) if x == "ratio" else style.number(value)
        label = style.literal(re.sub(r"`|\\(?=\W|_)", "", label))
        has_room = math.log(value / left) / math.log(right / left) > 0.016 * len(label) + 0.03
        texts = {"right": label, "left": words} if has_room else {"left": f"{words}  {label}"}
        for side, text in texts.items():
            offset = (8 if side == "left" else -8, -3.5)
            note = ax.annotate(text, (value, place), offset, textcoords="offset points", ha=side)
            note.set(in_layout=False, bbox={"color": "white", "pad": 0}, zorder=2.5)
    ax.tick_params(axis="x", labeltop=len(dots) > 16)
    ax.spines["left"].set_visible(False)
    ax.set_xlabel(style.WORDS["columns"][x])
    plain_ticks(ax.xaxis)
    title_and_key([ax], title)
    data = dots.drop(columns=["against", "losses", "known_as", "section"], errors="ignore")
    data = data.dropna(axis=1, how="all").assign(group=dots["group"].str.replace("\n", ": "))
    data.attrs["metadata"] = metadata
    style.stamp(figure, data)
    return figure  # type: ignore[no-any-return]
