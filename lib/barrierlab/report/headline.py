"""Which barrier to use: the ladder and the decision table, computed from one card's results."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .. import style
from ..plot.chart import plot
from ..results import store
from ..results.compare import TOLERANCE, compare
from ..spec.card import Card
from ..spec.catalogue import ORDERS, Header, find, shipped_paths
from ..spec.errors import LabError
from ..spec.families import FAMILIES
from ..spec.families.base import SCOPES
from ..spec.sources import read_source
from . import recorded

Row = dict[str, Any]
_TIMES = ("median_ns", "q1_ns", "q3_ns")
_README_TABLE = re.compile(r"(<!-- headline -->\n).*?(<!-- /headline -->)", re.DOTALL)


@dataclass(frozen=True)
class Need:
    """A line of the decision table: who takes part, and the size at which it is judged."""

    who: str
    family: str
    size: int
    on_ladder: bool = True


def needs(card: Card) -> list[Need]:
    families = sorted(
        FAMILIES.values(), key=lambda f: (f.is_kernel_boundary, SCOPES.index(f.scope))
    )
    return [
        Need(
            who,
            family.name,
            size,
            on_ladder=index == 0 and family.name != "pipeline",
        )
        for family in families
        for index, (who, size) in enumerate(family.headline(card).items())
    ]


class Headline:
    def __init__(self, paths: Mapping[str, Path]) -> None:
        tables = {study: store.read(path) for study, path in paths.items()}
        newest = max(tables, key=lambda study: str(tables[study].attrs["metadata"].get("date", "")))
        self.metadata = tables[newest].attrs["metadata"]
        self.card = store.card_of(self.metadata, paths[newest])
        self.floors = _floors(tables["floor"]) if "floor" in tables else {}
        self._sweeps = recorded.sweeps(tables.values())
        # Nothing is recommended that needs another library, or that broke anywhere on this card.
        self.broken = sorted(
            {
                name
                for sweep in self._sweeps
                for name in sweep.loc[sweep["status"].isin(["failed", "hung"]), "barrier"]
                if name in shipped_paths()
            }
        )
        self._headers = {
            header.name: header
            for header in find()
            if header.name == header.family.baseline
            or not (header.needs or header.name in self.broken)
        }
        self.decisions: list[Row] = []
        self._rungs: list[Row] = []
        for need in needs(self.card):
            if need.family in FAMILIES and (rows := self._judged(need)):
                chosen = list(_recommend(rows))[
                    0 if FAMILIES[need.family].has_choice_of_ordering else -1 :
                ]
                self.decisions += chosen
                names = {row[key] for row in chosen for key in ("barrier", "baseline")}
                shown = [
                    r
                    for r in rows
                    if r["barrier"] in names or FAMILIES[need.family].is_kernel_boundary
                ]
                self._rungs += shown * need.on_ladder

    def _judged(self, need: Need) -> list[Row]:
        """Each barrier's plainest point at the nearest size, against the baseline beside it."""
        baseline = FAMILIES[need.family].baseline
        names = {n for n, header in self._headers.items() if header.family_name == need.family}
        candidates = []
        for sweep in self._sweeps:
            timed = sweep[sweep["barrier"].isin({*names, baseline}) & (sweep["status"] == "ok")]
            if baseline not in {*timed["barrier"]} or not names & {*timed["barrier"]}:
                continue
            # A copy of the baseline meets the baseline, so that it has a row like the others.
            own = timed[timed["barrier"] == baseline].assign(barrier="")
            timed = pd.concat([timed, own], ignore_index=True)
            verdicts = compare(timed, baseline)
            for row in verdicts.dropna(subset="ratio").to_dict("records"):
                if not row["barrier"]:
                    row |= {"barrier": baseline, "verdict": "the baseline", "ratio": 1.0}
                header = self._headers[row["barrier"]]
                distance = abs(math.log(row["participants"] / need.size))
                away = recorded.departures(header, row)
                candidates.append(((away, distance, -timed["barrier"].nunique()), row, header))
        candidates.sort(key=lambda candidate: candidate[0])
        ours = [c for c in candidates if c[1]["barrier"] != baseline] or candidates
        found: dict[str, Row] = {}
        for rank, row, header in candidates:
            # Only at one size, and as plain a point as any: otherwise times would not compare.
            if rank[0] <= ours[0][0][0] and row["participants"] == ours[0][1]["participants"]:
                found.setdefault(header.name, _described(row, header, need))
        return list(found.values())

    def ladder(self) -> Figure | None:
        if not self._rungs:
            return None
        rungs = pd.DataFrame(self._rungs).drop_duplicates("barrier")
        table = rungs[["barrier", "device", "participants", *_TIMES, "orders", "stale"]]
        table.attrs["metadata"] = self.metadata
        ax = plot(table, x="barrier", logx=True, title="What one round costs")
        sizes = dict(zip(rungs["barrier"].map(style.labels(table)), rungs["size"], strict=True))
        beside = [sizes[label.get_text()] for label in ax.get_yticklabels()]
        ax.secondary_yaxis("right").set_yticks(ax.get_yticks(), beside, fontsize=8, color="#555")
        for (name, ns), dash in zip(self.floors.items(), (":", "--"), strict=False):
            label = f"{name}: {style.number(ns)} ns"
            ax.axvline(ns, color="#777", linestyle=dash, linewidth=1, label=label, zorder=1)
        figure: Figure = ax.figure  # type: ignore[assignment]
        if self.floors:
            ax.set_xlim(left=min(ax.get_xlim()[0], min(self.floors.values()) / 1.5))
            ax.legend(loc="lower left", fontsize=8, title="Floors for a grid", title_fontsize=8)
        return figure

    def markdown(self) -> str:
        lines = [
            "| Who takes part | Size | Orders | Use | ns a round | Baseline | Speed-up |",
            "|---|---|---|---|--:|---|--:|",
        ]
        for row in self.decisions:
            cells = [row["who"], row["size"], row["orders"], f"`{row['barrier']}`", row["time"]]
            against = [f"`{row['baseline']}`", row["speed_up"]] if row["speed_up"] else ["", ""]
            lines.append(f"| {' | '.join([*cells, *against])} |")
        measured = f"Measured on {self.card.name} on {self.metadata['date'][:10]}."
        return "\n".join([*lines, "", measured, ""])

    def into_readme(self, path: Path) -> str:
        """The README's text, with this table between its markers."""
        text, count = _README_TABLE.subn(lambda m: m[1] + self.markdown() + m[2], read_source(path))
        if not count:
            raise LabError(f"{path} needs the lines <!-- headline --> and <!-- /headline -->")
        return text


def _described(row: Row, header: Header, need: Need) -> Row:
    is_baseline = row["barrier"] == row["baseline"]
    return {
        **row,
        "who": need.who,
        "orders": header.orders,
        "summary": header.summary,
        "size": f"{int(row['participants']):,} {header.family.participants_are}",
        "time": style.number(row["median_ns"]),
        "speed_up": "" if is_baseline else f"{row['ratio']:.2f}×",
    }


def _recommend(rows: list[Row]) -> Iterator[Row]:
    """The best at the strongest ordering, then any that gains by ordering less.

    The best is the family's tuned barrier, or else the fastest; but nothing replaces the baseline
    without being faster than it.
    """
    worthy = [row for row in rows if row["verdict"] in ("faster", "the baseline")]
    worthy.sort(key=lambda row: (not row["barrier"].endswith("/tuned"), row["median_ns"]))
    to_beat = math.inf
    for orders in reversed(ORDERS):
        best = next((row for row in worthy if row["orders"] == orders), None)
        if best and best["median_ns"] * (1 + TOLERANCE) < to_beat:
            to_beat = best["median_ns"]
            yield best


def _floors(table: pd.DataFrame) -> dict[str, float]:
    medians = table.groupby("barrier")["median_ns"].median()
    signal, fence = (
        medians.get(f"floor/{n}", math.nan) for n in ("signal", "fence_release_device")
    )
    floors = {"one signal": signal, "fence and signal": signal + fence}
    return {name: ns for name, ns in floors.items() if ns > 0}
