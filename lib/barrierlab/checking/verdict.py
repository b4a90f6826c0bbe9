"""What a check concludes, and how that reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from ..spec.catalogue import Header
from .scenarios import CRASHES, Finding

if TYPE_CHECKING:
    import pandas as pd

Checker = Literal["cpu", "gpu"]
Status = Literal["pass", "violation", "not checked"]


@dataclass(frozen=True)
class Step:
    """One line of a counter-example. `where` is `file:line`, and `code` is that line."""

    who: str
    what: str
    where: str
    code: str


@dataclass(frozen=True, repr=False)
class Verdict:
    """One checker's word on one barrier. `kind` names a violation, and `seed` replays it."""

    barrier: str
    checker: Checker
    status: Status
    detail: str
    kind: str = ""
    case: str = ""
    seed: int | None = None
    trace: Sequence[Step] = ()

    def __repr__(self) -> str:
        status = "VIOLATION" if self.status == "violation" else self.status
        lines = [f"{self.barrier} on the {self.checker.upper()}: {status}: {self.detail}"]
        if self.case:
            lines.append(f"  with {self.case}")
        rows = [(step.where, step.who, step.what) for step in self.trace]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [f"    {a:{widths[0]}}  {b:{widths[1]}}  {c}" for a, b, c in rows]
        code = sorted(
            {(len(step.where), step.where, step.code) for step in self.trace if step.code}
        )
        lines += ["  where"] * bool(code) + [f"    {a:{widths[0]}}  {b}" for _, a, b in code]
        if self.seed is not None:
            lines.append(f"  seed {self.seed} replays it")
        return "\n".join(lines)


def of_pass(header: Header, checker: Checker, tried: str, size: int, wrapped: bool) -> Verdict:
    """`tried` counts the schedules or rounds, and `size` is the most participants in any."""
    detail = f"no violation in {tried} of up to {size} {header.family.participants_are}"
    caveat = "" if wrapped else "; counter wrap was not checked"
    return Verdict(header.name, checker, "pass", detail + caveat)


def of_finding(header: Header, checker: Checker, finding: Finding, *case: str) -> Verdict:
    """A crash or an endless loop says that the header could not be run, and no more."""
    could_run = finding.kind not in (*CRASHES, "unmodelled")
    return Verdict(
        header.name,
        checker,
        "violation" if could_run else "not checked",
        f"{finding.kind}: {finding.message}",
        finding.kind,
        ", ".join(filter(None, [*case, finding.during])),
    )


class Verdicts(tuple[Verdict, ...]):
    """The verdicts of one call. True only if every barrier passed."""

    @property
    def status(self) -> Status:
        """A violation if any is; else not checked if some barrier crashed or passed nowhere."""
        if any(verdict.status == "violation" for verdict in self):
            return "violation"
        passed = {verdict.barrier for verdict in self if verdict.status == "pass"}
        passed -= {v.barrier for v in self if v.kind in CRASHES}
        return "pass" if all(verdict.barrier in passed for verdict in self) else "not checked"

    def table(self) -> pd.DataFrame:
        """One row a verdict, without the traces."""
        import pandas as pd  # slow to import, and the command line checks without it

        return pd.DataFrame(map(asdict, self)).drop(columns="trace")

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))
