"""Which primitive to use for each job, what it costs and when it loses, from one card's results."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any

import pandas as pd

from .. import style
from ..essay.verdicts import judged, peers
from ..results.compare import TOLERANCE, judge_pairs
from ..results.schema import axis_names
from ..spec.card import Card
from ..spec.catalogue import ORDERS, Header, find
from ..spec.families import FAMILIES, Family
from ..spec.plan import axes_of
from . import recorded

Row = dict[str, Any]
# The recorded points nearest to these stand for a real kernel's data and for a short launch.
DATA_BYTES, SHORT_ROUNDS = 1024, 3
WITH_DATA, SHORT_LAUNCH, BARE = "With data", "In a short launch", "Bare rounds"
SITUATIONS = (WITH_DATA, SHORT_LAUNCH, BARE)


@dataclass(frozen=True)
class Cost:
    """A primitive's row at one point of a sweep, and how it compares there."""

    row: Row
    sweep: pd.DataFrame

    @cached_property
    def beside(self) -> pd.DataFrame:
        return _beside(self.row, self.sweep)

    @cached_property
    def against(self) -> list[Row]:
        return _against_rivals(shipped()[self.row["barrier"]], self.beside)

    @cached_property
    def against_boundary(self) -> list[Row]:
        return _against_boundary(shipped()[self.row["barrier"]], self.beside)

    @property
    def rounds(self) -> int | None:
        return _rounds(self.row)


@dataclass(frozen=True)
class Recommendation:
    job: str
    header: Header
    size: int
    costs: Mapping[str, Cost]
    # `compare`'s rows for every recorded point at which something else is faster.
    losses: list[Row]
    points_compared: int

    @property
    def cost(self) -> Cost:
        """The most realistic cost per round that was recorded."""
        return self.costs.get(WITH_DATA) or self.costs[BARE]

    @property
    def participants(self) -> str:
        return f"{self.size:,} {self.header.family.participants_are}"


class Advice:
    def __init__(self, card: Card, tables: Mapping[str, pd.DataFrame]) -> None:
        self.card, self.tables = card, tables
        dates = {study: table.attrs["metadata"].get("date", "") for study, table in tables.items()}
        self.metadata = tables[max(dates, key=lambda study: str(dates[study]))].attrs["metadata"]
        self._sweeps = [*map(_with_launches_tuned, recorded.sweeps(tables.values()))]
        self._timed: dict[str, list[tuple[Row, pd.DataFrame]]] = {}
        broken, skipped = set(), {}
        for sweep in self._sweeps:
            for row in sweep.to_dict("records"):
                if row["status"] == "ok":
                    self._timed.setdefault(row["barrier"], []).append((row, sweep))
                elif row["status"] == "skipped":
                    skipped[row["barrier"]] = f" ({row.get('reason', 'skipped')})"
                else:
                    broken.add(row["barrier"])
        self.broken = sorted(broken & {*shipped()})
        self.recommendations: list[Recommendation] = []
        self.jobs_without_results: list[str] = []
        jobs: set[str] = set()
        for family in sorted(FAMILIES.values(), key=_by_scope):
            # A later family that declares the same job is only a rival for it.
            new = {job: size for job, size in family.headline(card).items() if job not in jobs}
            jobs |= new.keys()
            for index, (job, size) in enumerate(new.items()):
                found = list(self._recommend(family, job, size))
                # What ordering less gains is shown once for each family.
                self.recommendations += found[:1] if index else found
                if not found:
                    self.jobs_without_results.append(job + skipped.get(family.baseline, ""))

    def _recommend(self, family: Family, job: str, wanted: int) -> Iterator[Recommendation]:
        """The best at the strongest ordering, then any that gains by ordering less."""
        own = [h for h in shipped().values() if h.family is family and h.name not in self.broken]
        sizes = {
            row["participants"]
            for header in own
            for row, _ in self._plain_rows(header)
            if _rounds(row) == _rounds(family.defaults) and self._job_size(family, row) == wanted
        }
        if not sizes:
            return
        size = int(min(sorted(sizes), key=lambda size: abs(math.log(size / wanted))))
        candidates = [
            (header, costs)
            for header in own
            if header.name == family.baseline or not header.needs
            if (costs := self._costs(header, size))
        ]
        candidates.sort(key=lambda each: _preference(*each))
        levels = [[orders] for orders in reversed(ORDERS)]
        stronger: dict[str, Cost] = {}
        for level in levels if family.has_choice_of_ordering else [list(ORDERS)]:
            worthy = (each for each in candidates if each[0].orders in level and _is_worthy(*each))
            for header, costs in islice(worthy, 1):
                if _gains(costs, stronger):
                    stronger = costs
                    yield Recommendation(job, header, size, costs, *self._losses(header, wanted))

    def _plain_rows(self, header: Header) -> Iterator[tuple[Row, pd.DataFrame]]:
        for row, sweep in self._timed.get(header.name, ()):
            if not recorded.departures(header, row, ("payload_bytes", "rounds_per_launch")):
                yield row, sweep

    def _costs(self, header: Header, size: int) -> dict[str, Cost]:
        baseline = header.family.baseline
        # A family's own default stands, unless it is a mere word.
        usual_bytes = int(header.family.defaults["payload_bytes"])
        data_bytes = usual_bytes if usual_bytes > 4 else DATA_BYTES

        def distance(entry: tuple[Row, pd.DataFrame]) -> tuple[int, float, int]:
            row, sweep = entry
            # Where the participants are threads, each has a payload of its own.
            copies = size if size == row["threads"] and header.family.scope == "block" else 1
            off_data = abs(math.log((copies * row["payload_bytes"] or 0.01) / data_bytes))
            return abs((_rounds(row) or 0) - SHORT_ROUNDS), off_data, -sweep["barrier"].nunique()

        at_size = (entry for entry in self._plain_rows(header) if entry[0]["participants"] == size)
        costs: dict[str, Cost] = {}
        for row, sweep in sorted(at_size, key=distance):
            if (situation := _situation(row, header)) and situation not in costs:
                cost = Cost(row, sweep)
                if baseline in {*cost.beside["barrier"]}:
                    costs[situation] = cost
        return costs if costs.keys() - {SHORT_LAUNCH} else {}

    def _job_size(self, family: Family, row: Row) -> int:
        """Of a family's jobs, a row belongs to the one whose size is nearest to its own."""
        sizes = family.headline(self.card).values()
        return min(sizes, key=lambda size: abs(math.log(size / row["participants"])))

    def _losses(self, header: Header, job_size: int) -> tuple[list[Row], int]:
        """The points of every sweep at which it loses, and the number compared."""
        compared: list[Row] = []
        for sweep in self._sweeps:
            if header.name in {*sweep["barrier"]}:
                rivals = [name for name in peers(sweep, header.name) if _can_replace(name, header)]
                compared += _judged_fairly(sweep, header.name, rivals)
        compared = [row for row in compared if self._job_size(header.family, row) == job_size]
        losses = [row for row in compared if row["verdict"] == "slower"]
        return sorted(losses, key=lambda row: row["ratio"]), len(compared)


@cache
def shipped() -> dict[str, Header]:
    return {header.name: header for header in find()}


@cache
def _launch_settings() -> set[str]:
    """The axes that only kernel boundaries have."""
    axes: dict[bool, set[str]] = {False: set(), True: set()}
    for header in shipped().values():
        axes[header.family.is_kernel_boundary].update(axes_of(header))
    return axes[True] - axes[False]


def _with_launches_tuned(sweep: pd.DataFrame) -> pd.DataFrame:
    """Keeps a kernel boundary's fastest setting at each point, as whoever launches it would."""
    sweep.attrs = {}  # pandas would copy them deeply at every step
    sweep = sweep.drop(columns=list(_launch_settings() & {*sweep})).sort_values("median_ns")
    return sweep.drop_duplicates(["barrier", "status", *axis_names(sweep)])


def _by_scope(family: Family) -> tuple[int, bool, bool]:
    """Grids come first, as most readers come for them; and a barrier before its collectives."""
    scopes = ("grid", "cluster", "block", "system")
    return scopes.index(family.scope), family.is_kernel_boundary, not family.has_choice_of_ordering


def _rounds(row: Mapping[str, Any]) -> int | None:
    """The rounds of a launch that was timed whole, or None for the steady state."""
    rounds = row.get("rounds_per_launch", "steady")
    return None if rounds == "steady" or pd.isna(rounds) else int(rounds)


def _situation(row: Row, header: Header) -> str:
    # A family whose primitive is used once in a launch is timed as a whole launch by default.
    if (rounds := _rounds(row)) != _rounds(header.family.defaults):
        return SHORT_LAUNCH if rounds else ""
    # Where some member of a family orders only its own payload, every round carries a value.
    family = (each for each in shipped().values() if each.family is header.family)
    carries_data = any(each.orders == "its own payload" for each in family)
    return WITH_DATA if row["payload_bytes"] or carries_data else BARE


def _beside(row: Row, sweep: pd.DataFrame) -> pd.DataFrame:
    """The sweep's timed rows at this row's point. A row that lacks an axis holds for all of it."""
    header = shipped()[row["barrier"]]
    keep = sweep["status"] == "ok"
    for axis in {"participants", *header.family.defaults, *header.tunables} & {*sweep}:
        if pd.notna(row[axis]):
            keep &= sweep[axis].isna() | (sweep[axis] == row[axis])
    return sweep[keep]


def _against_rivals(header: Header, beside: pd.DataFrame) -> list[Row]:
    """Against the baseline, and also against the fastest of others' designs if that is another."""
    baseline = header.family.baseline
    if header.name == baseline:
        return []
    known = [
        name
        for name in peers(beside, header.name)
        if name in style.WORDS["contenders"] and name.startswith(f"{header.family.name}/")
    ]
    rows = [judged(beside, header.name, names) for names in (baseline, [baseline, *known])]
    return list({row["baseline"]: row for row in pd.concat(rows).to_dict("records")}.values())


def _against_boundary(header: Header, beside: pd.DataFrame) -> list[Row]:
    if header.family.is_kernel_boundary:
        return []
    rivals = (name for name in beside["barrier"].unique() if _can_replace(name, header))
    boundaries = [name for name in rivals if shipped()[name].family.is_kernel_boundary]
    return _judged_fairly(beside, header.name, boundaries)


def _judged_fairly(table: pd.DataFrame, ours: str, rivals: list[str]) -> list[Row]:
    """A rival that is only timed per round is no match for a whole launch."""
    if "rounds_per_launch" in table:
        rounds = table["rounds_per_launch"].astype(object)
        table = table.assign(rounds_per_launch=rounds.where(rounds.notna(), "steady"))
    return list(judged(table, ours, rivals).to_dict("records"))


def _can_replace(name: str, header: Header) -> bool:
    if name not in shipped():
        return False
    family, other = header.family, shipped()[name].family
    ends_a_kernel = family.is_kernel_boundary or other.is_kernel_boundary
    return other is family or (ends_a_kernel and other.scope == family.scope)


def _is_worthy(header: Header, costs: Mapping[str, Cost]) -> bool:
    """To replace a baseline, be faster. A tie will do if the baseline needs another library."""
    cost = costs.get(WITH_DATA) or costs[BARE]
    if not cost.against:
        return True
    verdict = cost.against[0]["verdict"]
    needs_library = bool(shipped()[header.family.baseline].needs)
    return bool(verdict == "faster" or (needs_library and verdict != "slower"))


def _gains(costs: Mapping[str, Cost], stronger: Mapping[str, Cost]) -> bool:
    """Whether it is faster than what orders more, in the first situation that both were in."""
    for situation in (WITH_DATA, BARE):
        if situation in costs and situation in stronger:
            rows = [each[situation].row for each in (costs, stronger)]
            return bool(between(rows[0], rows[1])["verdict"] == "faster")
    return True


def between(row: Row, other: Row) -> Row:
    """`compare`'s verdict on one row against another, which may be of another sweep or card."""
    like = pd.DataFrame(columns=["barrier"])
    return dict(judge_pairs(like, [(row, other)], TOLERANCE).iloc[0])


def _preference(header: Header, costs: Mapping[str, Cost]) -> tuple[bool, bool, bool, float]:
    """The tuned primitive, else the fastest with data, and the baseline last."""
    cost = costs.get(WITH_DATA) or costs[BARE]
    is_baseline = header.name == header.family.baseline
    is_tuned = style.is_tuned(header.name)
    return not is_tuned, is_baseline, WITH_DATA not in costs, cost.row["median_ns"]
