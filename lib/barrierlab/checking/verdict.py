"""What a check concludes, and how that reads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ..spec.catalogue import Header
from .scenarios import UNDECIDED, Finding, Step

if TYPE_CHECKING:
    import pandas as pd

Checker = Literal["cpu", "gpu"]
Status = Literal["pass", "violation", "not checked"]


def listed(items: Iterable[str]) -> str:
    *first, last = dict.fromkeys(items)
    return f"{', '.join(first)} and {last}" if first else last


def counted(number: object, noun: str) -> str:
    return f"1 {noun}" if str(number) == "1" else f"{number} {noun}s"


def span(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    return " to ".join(f"{n:,}" for n in dict.fromkeys([ordered[0], ordered[-1]]))


@dataclass(frozen=True, repr=False)
class Verdict:
    """One checker's word on one barrier or kernel. True only for a pass.

    `kind` names a violation, and `seed` replays it. `covered` says what was run, and `notes` say
    what limits a pass, or what would excuse a violation.
    """

    barrier: str
    checker: Checker
    status: Status
    detail: str
    kind: str = ""
    case: str = ""
    seed: int | None = None
    trace: Sequence[Step] = ()
    covered: str = ""
    notes: Sequence[str] = ()

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        status = "VIOLATION" if self.status == "violation" else self.status
        lines = [f"{self.barrier} on the {self.checker.upper()}: {status}: {self.detail}"]
        lines += [f"  {part}" for part in self.covered.split("; ") if part]
        if self.case:
            lines.append(f"  with {self.case}")
        rows = [(step.where, step.who, step.what) for step in self.trace]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [f"    {a:{widths[0]}}  {b:{widths[1]}}  {c}" for a, b, c in rows]
        if code := {step.where: step.code for step in self.trace if step.code}:
            places = sorted(code, key=lambda where: (where.rpartition(":")[0], len(where), where))
            lines += ["  where", *(f"    {where:{widths[0]}}  {code[where]}" for where in places)]
        if self.seed is not None:
            lines.append(f"  seed {self.seed} replays it")
        return "\n".join([*lines, *(f"  note: {note}" for note in self.notes)])

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))


def of_pass(header: Header, checker: Checker, tried: str, size: int) -> Verdict:
    """`tried` counts the schedules or rounds, and `size` is the most participants in any."""
    detail = f"no violation in {tried} of up to {size:,} {header.family.participants_are}"
    return Verdict(header.name, checker, "pass", detail)


def of_finding(name: str, checker: Checker, finding: Finding, *case: str) -> Verdict:
    return Verdict(
        name,
        checker,
        "not checked" if finding.kind in UNDECIDED else "violation",
        f"{finding.kind}: {finding.message}",
        finding.kind,
        ", ".join(filter(None, [*case, finding.during])),
        trace=finding.steps,
    )


class Verdicts(tuple[Verdict, ...]):
    """The verdicts of one call. True only if every barrier passed on the CPU and failed nowhere."""

    @property
    def status(self) -> Status:
        if any(verdict.status == "violation" for verdict in self):
            return "violation"
        return "not checked" if self._undecided() else "pass"

    def _undecided(self) -> set[str]:
        """A GPU hides most races, so its pass counts for nothing by itself."""
        passed = {verdict.barrier for verdict in self if verdict and verdict.checker == "cpu"}
        failed = {verdict.barrier for verdict in self if verdict.status == "violation"}
        return {verdict.barrier for verdict in self} - passed - failed

    def table(self) -> pd.DataFrame:
        """One row for each verdict, without the traces."""
        import pandas as pd  # slow to import, and the command line checks without it

        rows = ({**vars(verdict), "notes": "; ".join(verdict.notes)} for verdict in self)
        return pd.DataFrame(rows).drop(columns="trace")

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        undecided = self._undecided()
        warnings = [
            f"{verdict.barrier}: not checked: a pass on the GPU alone is no pass"
            for verdict in self
            if verdict and verdict.barrier in undecided
        ]
        return "\n".join([*map(repr, self), *warnings])

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))
