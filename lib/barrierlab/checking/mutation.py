"""Dropping or narrowing each fence, acquire and release in turn, to see that each is needed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..run.worker import Worker
from ..spec.catalogue import Header
from ..spec.errors import LabError
from ..spec.paths import include_dir
from ..spec.sources import with_includes
from .cpu import SCHEDULES, explore, prepare
from .host_bench import Mutant, Site
from .symbols import Line, label, source_lines

# By the values of `Scope` and `Order` in platform/types.cuh.
_SCOPES = ("block", "cluster", "device", "system")
_RELAXED, _ACQUIRE, _RELEASE, _BOTH = range(4)
_ORDERS = ("", "acquire", "release", "two-way")

# The lines that lead to a call, its kind, its scope and its order.
Call = tuple[tuple[Line, ...], str, int, int]


@dataclass(frozen=True)
class Mutation:
    """`caught_as` is the kind of violation that followed, or empty if the mutant lived."""

    barrier: str
    where: str
    change: str
    caught_as: str

    def __str__(self) -> str:
        outcome = f"caught ({self.caught_as})" if self.caught_as else "NOT CAUGHT"
        return f"{self.barrier}: {self.where}: {self.change}: {outcome}"


def _weakenings(kind: str, scope: int, order: int) -> Iterator[tuple[str, int, int]]:
    if kind == "access" and order == _BOTH:
        yield "drop the acquire of this access", scope, _RELEASE
        yield "drop the release of this access", scope, _ACQUIRE
    elif kind.endswith("fence"):
        yield f"drop this {_ORDERS[order]} {kind}", scope, _RELAXED
    else:
        yield f"drop the {_ORDERS[order]} of this {kind}", scope, _RELAXED
    if scope > 0:
        yield f"narrow this {_ORDERS[order]} {kind} to {_SCOPES[scope - 1]} scope", scope - 1, order


def _calls(header: Header, sites: set[Site]) -> dict[Call, dict[Path, list[int]]]:
    """The compiled copies of each call that the barrier makes. The harness's own are left out."""
    calls: dict[Call, dict[Path, list[int]]] = defaultdict(lambda: defaultdict(list))
    files = with_includes([header.path])
    for subject in {site.subject for site in sites}:
        own = [site for site in sites if site.subject == subject]
        chains = source_lines(subject, [site.offset for site in own])
        for _, offset, kind, scope, order in own:
            lines = [line for line in chains[offset] if line[0].parent != include_dir() / "harness"]
            if any(path in files for path, _ in lines):
                folders = [*(path.parent for path, _ in lines), header.path.parent]
                leading = tuple(lines[: folders.index(header.path.parent) + 1])
                calls[leading, kind, scope, order][subject].append(offset)
    return calls


def mutate(header: Header, schedules: int = SCHEDULES) -> list[Mutation]:
    """Every mutant of a barrier that passes. Raises Unsupported if the host cannot run it."""
    with Worker() as worker:
        model, cases = prepare(header)
        intact = worker.call(explore, model, cases, range(16 * len(cases)), {})
        if intact.finding is not None:
            raise LabError(f"{header.name} fails as it stands: {intact.finding.message}")
        mutations = []
        for call, copies in sorted(_calls(header, intact.ordering_sites).items()):
            where = " from ".join(map(label, call[0]))
            reached = [case for case in cases if case.subject in copies]
            for change, scope, order in _weakenings(*call[1:]):
                mutants = {s: Mutant(tuple(sites), scope, order) for s, sites in copies.items()}
                finding = worker.call(explore, model, reached, range(schedules), mutants).finding
                mutations.append(
                    Mutation(header.name, where, change, finding.kind if finding else "")
                )
    return mutations
