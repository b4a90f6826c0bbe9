"""A recommendation in Markdown, for the first page, its own page and the README."""

from collections.abc import Iterator

import pandas as pd

from .. import style
from ..essay import listed, name, span, speed
from ..essay.phrases import times
from ..spec.card import cuda_target
from ..spec.catalogue import Header
from ..spec.paths import ROOT
from ..spec.sources import read_source
from . import recorded
from .advice import BARE, SHORT_LAUNCH, WITH_DATA, Cost, Recommendation, Row

_ORDERS = {
    "all memory": "Whatever a participant wrote before it is visible to the others after it.",
    "shared memory": "It orders shared memory, and not global memory.",
    "its own payload": "It delivers its own values, and orders no other memory.",
    "nothing": "It orders no memory: it says when, and nothing about data.",
}


def example(barrier: str) -> tuple[str, str]:
    """The opening comment of a primitive's example, and the code after it, if there is one."""
    path = ROOT / "examples/primitives" / f"{barrier}.cu"
    lines = read_source(path).splitlines() if path.is_file() else []
    start = next((index for index, line in enumerate(lines) if not line.startswith("//")), 0)
    comment = " ".join(line.removeprefix("//").strip() for line in lines[:start])
    return comment, "\n".join(lines[start:]).strip()


def orders(header: Header) -> str:
    return example(header.name)[0] or _ORDERS[header.orders]


def limits(header: Header) -> str:
    counts = span([header.participants[0], header.participants[-1]], header.family.participants_are)
    least = cuda_target(header.min_arch)
    return (
        f"It takes {counts}." if least in orders(header) else f"It takes {counts}, from {least} on."
    )


def registers(advised: Recommendation) -> str:
    fewest = advised.cost.beside.reindex(columns=["barrier", "registers"]).groupby("barrier").min()
    header, counts = advised.header, fewest["registers"].dropna()
    if header.name not in counts or header.family.is_kernel_boundary:
        return ""
    rivals = (row["baseline"] for row in advised.cost.against[:1] if row["baseline"] in counts)
    against = "".join(f", against {counts[rival]:.0f} with {name(rival)}" for rival in rivals)
    return f"A minimal kernel on it has {counts[header.name]:.0f} registers{against}."


def latency(row: Row) -> str:
    return f"{style.number(row['median_ns'])} ns{_mark(row)}"


def conditions(cost: Cost) -> str:
    """What the time is of, such as "per round, 1,024 bytes"."""
    data = cost.row["payload_bytes"]
    per = "per round" if cost.rounds is None else f"for a launch of {cost.rounds} round"
    per += "s" if cost.rounds not in (None, 1) else ""
    return f"{per}, {data:,.0f} bytes" if data else per


def comparisons(cost: Cost, *, briefly: bool = False) -> list[str]:
    """Against each rival, or briefly against the fastest; and then against a kernel boundary."""
    rows = [*(cost.against[-1:] if briefly else cost.against), *cost.against_boundary]
    return [speed(row) + _mark(row) for row in rows]


def _mark(row: Row) -> str:
    return " †" if style.is_doubtful(pd.DataFrame([row])).any() else ""


def brief(advised: Recommendation) -> str:
    """Its most realistic time, and how that compares."""
    time = latency(advised.cost.row)
    if advised.cost.rounds is not None:
        time += " for the whole launch"
    elif WITH_DATA not in advised.costs:
        time += ", bare"
    compared = "; ".join(comparisons(advised.cost)) or f"it is {name(advised.header.name)}"
    return f"{time}: {compared}"


def absence(advised: Recommendation, situation: str) -> str:
    """Why a recommendation has no cost in this situation."""
    header = advised.header
    if situation == WITH_DATA and header.orders == "nothing":
        return "passes no data"
    if situation == BARE and header.orders == "its own payload":
        return "always passes data"
    if situation == SHORT_LAUNCH and header.family.is_kernel_boundary:
        return "each round is a launch"
    if situation == SHORT_LAUNCH and advised.cost.rounds is not None:
        return "it is always timed as a whole launch"
    if situation == SHORT_LAUNCH and "rounds_per_launch" not in header.family.defaults:
        return "not timed as a whole launch"
    return "not recorded"


def where(advised: Recommendation, row: Row) -> str:
    """How a point differs from the recommendation's size with every axis at its default."""
    table = pd.DataFrame([row])
    axes = ["participants"] if row["participants"] != advised.size else []
    # Who is late means nothing when nobody is.
    axes += recorded.departures(advised.header, row, () if row["skew_ns"] else ["skew_pattern"])
    is_bare = not row["payload_bytes"] and advised.header.orders != "its own payload"
    parts = [style.quantity(axis, row[axis], table) for axis in axes]
    return style.as_text(", ".join(parts) or ("bare rounds" if is_bare else "its defaults"))


def winners(advised: Recommendation, most: int = 3) -> Iterator[str]:
    """A sentence for each contender that beats the recommendation, with its worst points."""
    by_winner: dict[str, dict[str, Row]] = {}
    for row in advised.losses:
        by_winner.setdefault(row["baseline"], {}).setdefault(where(advised, row), row)
    for winner, rows in by_winner.items():
        worst = [f"{place} ({times(row['ratio'])} as fast)" for place, row in rows.items()][:most]
        more = f"; and {len(rows) - most} more" if len(rows) > most else ""
        yield f"It loses to {name(winner)} with {'; with '.join(worst)}{more}."
    if not by_winner and advised.points_compared:
        points = f"{advised.points_compared} point{'s' if advised.points_compared > 1 else ''}"
        yield f"Nothing that orders as much beat it at the {points} compared."
    elif not by_winner:
        yield "It was timed beside nothing that orders as much."


def lacking(missing_studies: list[str], jobs: list[str]) -> str:
    """What a card has no results for."""
    parts = [
        f"It has no results for {what}: {listed(f'“{style.as_text(item)}”' for item in items)}."
        for what, items in (("these studies", missing_studies), ("these jobs", jobs))
        if items
    ]
    return " ".join(parts)
