"""Who is faster, in words. The rule is `compare`'s verdict, and a ratio is always a speed."""

from collections.abc import Iterable

import pandas as pd

from .. import style
from ..results.compare import compare
from ..results.schema import disqualify
from ..spec.catalogue import ORDERS
from .phrases import Row, listed, name, places, span, times, varying_axes

Names = str | Iterable[str]


def speed(row: Row, rival: str = "") -> str:
    """One row of `compare`, to follow "is": "1.47× as fast as `grid.sync`"."""
    if row["verdict"] == "unmatched":
        return "not timed beside its rival"
    return _claim(row["verdict"], times(row["ratio"]), rival or name(row["baseline"]))


def _claim(verdict: str, ratios: str, rival: str) -> str:
    return {
        "faster": f"{ratios} as fast as {rival}",
        "slower": f"slower than {rival} ({ratios} as fast)",
    }.get(verdict, f"within the noise of {rival}")


def judged(table: pd.DataFrame, ours: str, rivals: Names | None = None) -> pd.DataFrame:
    """The rows of `ours` that were timed beside a rival, each against the fastest of them."""
    if "verdict" not in table:
        present = {*table["barrier"]}
        named = [rivals] if isinstance(rivals, str) else rivals
        others = [n for n in (peers(table, ours) if named is None else named) if n in present]
        if ours not in present or not others:
            return pd.DataFrame(columns=["barrier", "baseline", "ratio", "verdict"])
        table = compare(table[table["barrier"].isin([ours, *others])], others)
    return table[(table["barrier"] == ours) & table["ratio"].notna()]


def peers(table: pd.DataFrame, ours: str) -> list[str]:
    """Every other contender that orders at least as much."""
    pairs = zip(table["barrier"], table.get("orders", table["barrier"]), strict=True)
    strength = {n: ORDERS.index(orders) if orders in ORDERS else len(ORDERS) for n, orders in pairs}
    return [n for n in strength if n != ours and strength[n] >= strength.get(ours, 0)]


def versus(table: pd.DataFrame, ours: str, rivals: Names | None = None, **point: object) -> str:
    """A sentence on `ours` against the fastest of `rivals`, over the table or at one point."""
    rows = judged(_at(table, point), ours, rivals)
    if rows.empty:
        return f"{name(ours)} was not timed beside a rival here."
    rival_names = [*dict.fromkeys(map(name, rows["baseline"]))]
    rival = rival_names[0] if len(rival_names) == 1 else "its fastest rival"
    clauses: list[str] = []
    verdicts = rows["verdict"].replace("unclear", "same")
    for verdict in ("faster", "same", "slower"):
        if len(part := rows[verdicts == verdict]):
            claim = _claim(verdict, span(part["ratio"], "×"), "it" if clauses else rival)
            share = f" at {len(part)} of {'them' if clauses else f'{len(rows)} points'}"
            clauses.append(claim if len(part) == len(rows) else claim + share)
    sentence = f"{name(ours)} is {listed(clauses)}."
    if len(rival_names) > 1:
        sentence += f" That rival is {listed(rival_names, 'or')}, depending on the point."
    return sentence


def losses(
    table: pd.DataFrame, ours: str, rivals: Names | None = None, *, subject: str = ""
) -> list[str]:
    """A sentence for each rival that beats `ours` somewhere, saying where and by how much."""
    rows = judged(table, ours, rivals)
    sentences = []
    for rival, lost in rows[rows["verdict"] == "slower"].groupby("baseline", sort=False):
        where = places(lost, varying_axes(rows), most=12)
        claim = _claim("slower", span(lost["ratio"], "×"), name(rival))
        sentences.append(f"{subject or name(ours)} is {claim}{where}.")
    return sentences


def fastest(table: pd.DataFrame, **point: object) -> str:
    """A sentence on who is fastest at a point, with any that are within the noise of it."""
    rows = _at(table, point).dropna(subset="median_ns").sort_values("median_ns")
    if rows.empty:
        return "Nothing was timed here."
    rows = rows.drop_duplicates("barrier")
    best, ns = rows["barrier"].iloc[0], style.number(rows["median_ns"].iloc[0])
    if len(rows) == 1:
        return f"{name(best)} takes {ns} ns."
    spread = rows.filter(["barrier", "status", "samples", "median_ns", "q1_ns", "q3_ns"])
    others = compare(spread, best)
    if level := [*others.loc[others["verdict"] != "slower", "barrier"]]:
        return f"{listed(map(name, [best, *level]))} are fastest, at about {ns} ns."
    against_next = judged(spread, best, others["barrier"]).iloc[0]
    return f"{name(best)} is fastest, at {ns} ns: {speed(against_next)}."


def _at(table: pd.DataFrame, point: Row) -> pd.DataFrame:
    """A row that lacks an axis holds for all of it, and a violation for every point."""
    table = disqualify(table)
    for axis, value in point.items():
        table = table[table[axis].isna() | (table[axis] == value)]
    return table
