"""The CPU checker's verdict on a header: what it covered, or what would excuse a failure."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from threading import Event

from ..spec.catalogue import Header
from ..spec.errors import Unsupported
from .builds import barrier_type
from .exploring import Exploration, explore
from .header_plan import ONLY_IN, Case, LatePeer, Resized, Wrap, at_size, plan_for
from .model_bench import card_for
from .scenarios import UNDECIDED, Finding, describe_case
from .verdict import Verdict, listed, of_finding, of_pass, span

_MOST_DECLARATIONS = 4


def check_on_cpu(
    header: Header, seed: int, schedules: int, cancel: Event | None = None, *, excuses: bool = True
) -> Verdict:
    try:
        plan = plan_for(header)
        done = explore(plan, range(seed, seed + schedules), cancel=cancel)
        if done.finding is None:
            return _pass(header, plan, done)
        case = plan[done.seed % len(plan)]
        notes = _excuses(case, done.finding, cancel) if excuses else ()
    except Unsupported as error:
        return Verdict(header.name, "cpu", "not checked", str(error))
    where = describe_case(case.task), str(case.target)
    verdict = of_finding(header.name, "cpu", done.finding, *where)
    return replace(verdict, seed=done.seed, notes=notes, covered=_type_of(header, case))


def _type_of(header: Header, case: Case) -> str:
    found, named = barrier_type(case.source.ptx()), header.type.partition("<")[0]
    return f"type {named}" if found in (named, "") else f"type {named}, which is {found}"


def _pass(header: Header, plan: Sequence[Case], done: Exploration) -> Verdict:
    ran = [
        plan[i] for i, usage in done.usage.items() if usage.schedules and i not in done.set_aside
    ]
    if not ran:
        return Verdict(header.name, "cpu", "not checked", done.why_nothing_ran)
    family = header.family
    sizes = [case.task.point["participants"] for case in ran]
    shapes = [family.shape(case.task.point, card_for(case.target)) for case in ran]
    dimensions = max(case.task.point.get("dimensions", 1) for case in ran)
    covered = [
        f"{_type_of(header, ran[0])}, for {listed(str(case.target) for case in ran)}",
        f"{span(sizes)} {family.participants_are}, {span(s.threads for s in shapes)} threads per "
        f"block, in {'one dimension' if dimensions == 1 else f'1 to {dimensions} dimensions'}",
    ]
    topics = [case.topic for case in ran if case.topic]
    if header.zeroed == "once":
        topics.insert(0, "relaunches")
    if topics:
        covered.append(f"with {listed(topics)}")
    notes = [_note(plan[place], finding) for place, finding in done.set_aside.items()]
    notes += done.notes
    if ONLY_IN[1] in notes:
        notes = [note for note in notes if note != ONLY_IN[2]]
    if header.zeroed != "once":
        notes.append("as it declares, its state was zeroed before each launch")
    if any(
        case not in [*ran, *(plan[i] for i in done.set_aside)]
        for case in plan
        if not case.least_asked
    ):
        notes.append(f"some scenarios were left out; it takes {len(plan)} schedules to reach them")
    verdict = of_pass(header, "cpu", f"{done.schedules} schedules", max(sizes))
    return replace(verdict, covered="; ".join(covered), notes=tuple(dict.fromkeys(notes)))


def _note(case: Case, finding: Finding) -> str:
    if finding.tentative:
        return "counter wrap was not checked, since it did not run as predicted from a moved state"
    if finding.kind in UNDECIDED and not case.caveat:
        return f"it was not checked for {case.target}: {finding.message}"
    return case.caveat


def _excuses(case: Case, finding: Finding, cancel: Event | None) -> tuple[str, ...]:
    """Tries the declaration that would rule out each failure in turn, until none is left."""
    declarations = []
    for _ in range(_MOST_DECLARATIONS):
        if finding.kind in UNDECIDED or not (excuse := _excuse(case, finding, cancel)):
            break
        declaration, header = excuse
        declarations.append(f"`// {declaration}`")
        plan = plan_for(header)
        done = explore(plan, range(len(plan)), cancel=cancel)
        if done.finding is None:
            return (f"if its uses allow, declare {listed(declarations)}: it then passes",)
        case, finding = plan[done.seed], done.finding
    return ()


def _excuse(case: Case, finding: Finding, cancel: Event | None) -> tuple[str, Header] | None:
    header, target = case.task.header, case.target
    first, size = header.participants[0], case.task.point["participants"]
    if isinstance(case, Resized) and finding.during:
        return "grid_size: fixed", replace(header, grid_size="fixed")
    if finding.during.startswith("launch") and header.zeroed == "once":
        return "zeroed: each launch", replace(header, zeroed="each launch")
    if case.is_optional and target.is_hip:
        return "backends: cuda", replace(header, backends=("cuda",))
    if case.is_optional:
        archs = (case.target.arch for case in plan_for(header))
        if newer := min((arch for arch in archs if arch > target.arch), default=0):
            return f"min_arch: {replace(target, arch=newer)}", replace(header, min_arch=newer)
    if isinstance(case, Wrap | LatePeer) or case.caveat:
        return None
    if size == first == 1 < header.participants[-1]:
        taken = header.participants[1:]
    elif case.launches and (most := _largest_that_passes(case, cancel)) >= first:
        taken = range(first, most + 1)
    else:
        return None
    return f"participants: {taken[0]}..{taken[-1]}", replace(header, participants=taken)


def _largest_that_passes(case: Case, cancel: Event | None) -> int:
    """By bisection, where the number of participants is not compiled in."""
    header = case.task.header
    passes, fails = header.participants[0] - 1, case.task.point["participants"]
    if header.family.scope == "block" or case.task.point["threads"] > 64:
        return passes
    while fails - passes > 1:
        middle = (passes + fails) // 2
        smaller = copy(case)
        smaller.task = at_size(case.task, middle)
        if smaller.task.subject() not in case.source.subjects:
            return header.participants[0] - 1
        if explore([smaller], range(1), cancel=cancel).finding:
            fails = middle
        else:
            passes = middle
    return passes
