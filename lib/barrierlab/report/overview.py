"""The figures and rows that sum up a card: its applications, and the ladder of its primitives."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .. import style
from ..essay import code, listed, losses, name, span, speed, times
from ..essay.verdicts import judged
from ..experiments import applications
from ..plot.chart import canvas, plain_ticks, ring, title_and_key
from ..results.schema import axis_names
from .advice import WITH_DATA, Advice, Row, shipped

_APPLICATIONS = "applications"
_ROLES = {
    "recommended": (style.TUNED, "o"),
    "its rival": (style.BASELINE, "s"),
    "a kernel boundary": ("#0072b2", "D"),
}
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
            point = {axis: row[axis] for axis in axis_names(table) if pd.notna(row.get(axis))}
            beside = table[(table[[*point]] == [*point.values()]).all(axis=1)]
            for other in judged(beside, row["barrier"], row["library"]).to_dict("records"):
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
    lines += dict.fromkeys(f"- **Loss:** {loss}" for row in rows for loss in row["losses"])
    return "\n".join(lines)


def applications_figure(advice: Advice, rows: list[Row]) -> Figure:
    dots = pd.DataFrame(
        each | {"group": row["work"], "label": each["known_as"], "role": role}
        for row in rows
        for each, role in zip(row["against"], _RIVALS, strict=False)
    )
    figure = grouped_dots(dots, "ratio", _RIVALS, "Ours, in real kernels", advice.metadata)
    figure.axes[0].axvline(1, color="#555555", linewidth=1)
    figure.axes[0].set_xlabel("our speed against it (×)")
    return figure


def ladder(advice: Advice) -> Figure:
    """Each recommendation beside its rivals, all from one point of one sweep."""
    dots = []
    for advised in advice.recommendations:
        cost, family = advised.cost, advised.header.family
        data = "with data" if WITH_DATA in advised.costs else "bare rounds"
        group = f"{advised.job}\n{advised.participants}; {data}; orders {advised.header.orders}"
        fastest = cost.beside.sort_values("median_ns").drop_duplicates("barrier")
        beside = {row["barrier"]: row for row in fastest.to_dict("records")}
        roles = {advised.header.name: "recommended"}
        roles |= {row["baseline"]: "its rival" for row in cost.against}
        boundaries = [each for each in beside if _is_boundary(each)]
        if not family.is_kernel_boundary:
            roles |= dict.fromkeys(boundaries[:1], "a kernel boundary")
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
    lines = [f"A round costs {listed(ends, 'and up to')}.", _floors(advice), "\n"]
    for advised in advice.recommendations:
        rivals = [row["baseline"] for row in advised.cost.against]
        rivals += filter(_is_boundary, advised.cost.beside["barrier"].unique())
        rivals = [each for each in rivals if each != advised.header.name]
        for loss in losses(advised.cost.beside, advised.header.name, rivals):
            lines.append(f"\n- **Loss,** with {advised.participants}: {loss}")
    return " ".join(lines)


def _is_boundary(barrier: str) -> bool:
    header = shipped().get(barrier)
    return bool(header and header.family.is_kernel_boundary)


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
            text = ax.annotate(style.literal(line), (0.01, place), **at, **look)
            text.set(in_layout=False, bbox={"color": "white", "pad": 1})
        for index in rows.index:
            place += 1
            places[index] = place
    y = pd.Series(places)[dots.index]
    for role, rows in dots.groupby("role", sort=False):
        colour, marker = roles[role]
        ax.plot(rows[x], y[rows.index], marker, color=colour, label=style.literal(role))
    ring(ax, dots[x], y, style.is_doubtful(dots))
    for value, place in zip(dots[x], y, strict=True):
        words = times(value) if x == "ratio" else style.number(value)
        ax.annotate(words, (value, place), (8, -3.5), textcoords="offset points")
    ax.set_yticks(y, [style.literal(label.replace("`", "")) for label in dots["label"]])
    ax.tick_params(axis="y", length=0)
    ax.tick_params(axis="x", labeltop=len(dots) > 16)
    ax.spines["left"].set_visible(False)
    low, high = min(dots[x].min(), 1 if x == "ratio" else dots[x].min()), dots[x].max()
    room = max(high / low, 2) ** 0.1
    ax.set(xscale="log", xlim=(low / room, high * room**3.5), ylim=(y.max() + 0.8, 0.8))
    ax.set_xlabel(style.axis_title(x, dots))
    plain_ticks(ax.xaxis)
    title_and_key([ax], title)
    data = dots.drop(columns=["against", "losses", "known_as", "section"], errors="ignore")
    data = data.dropna(axis=1, how="all").assign(group=dots["group"].str.replace("\n", ": "))
    data.attrs["metadata"] = metadata
    style.stamp(figure, data)
    return figure  # type: ignore[no-any-return]
