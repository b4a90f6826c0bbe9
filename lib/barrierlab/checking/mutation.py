"""Dropping or narrowing each fence, acquire and release in turn, to see that each is needed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..spec.catalogue import Header
from ..spec.errors import LabError, Unsupported
from ..spec.paths import include_dir
from ..spec.sources import INCLUDE, read_source
from .executor import Module
from .exploring import SCHEDULES, Scenario, Source, explore
from .header_plan import plan_for
from .ptx import USUAL_ARCH
from .scenarios import UNDECIDED
from .traces import calls, is_harness, label

_INSTRUCTION = re.compile(
    r"(?P<guard>@!?[\w%$]+\s+)?(?<![\w.])(?P<name>fence|membar|ld|st|atom|red|barrier\.cluster\.arrive"
    r"|mbarrier\.(?:arrive_drop|arrive|test_wait|try_wait))(?P<qualifiers>(?:\.[\w:]+)*)[^;\n]*;"
)
_SCOPES = {"cta": "block", "cluster": "cluster", "gpu": "device", "sys": "system"}
_ORDERS = {"acquire": "acquire", "release": "release", "acq_rel": "two-way", "sc": "two-way"}
_NOUNS = {"ld": "load", "st": "store", "atom": "atomic", "red": "reduction"}
_IMPLIED_ORDER = {"fence": "acq_rel", "arrival": "release", "wait": "acquire"}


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


class _Edit(NamedTuple):
    line: int
    start: int
    end: int
    text: str


def _weakenings(name: str, qualifiers: list[str], arch: int) -> Iterator[tuple[str, str]]:
    """Each change in words, and the opcode that it leaves, if any."""
    if name == "membar" and "proxy" not in qualifiers:
        name, qualifiers = "fence", ["sc", qualifiers[0].replace("gl", "gpu")]
    if {"proxy", "mbarrier_init"} & {*qualifiers}:
        yield f"drop this {qualifiers[0].replace('_init', ' initialisation')} fence", ""
        return
    if "async" in qualifiers:
        return
    noun = _NOUNS.get(name) or ("arrival" if "arrive" in name else name.rpartition("_")[2])
    order = next((q for q in qualifiers if q in (*_ORDERS, "relaxed")), _IMPLIED_ORDER.get(noun))
    if order not in _ORDERS:
        return
    scope = next((q for q in qualifiers if q in _SCOPES), "gpu" if name in _NOUNS else "cta")
    rest = [q for q in qualifiers if q not in (order, scope)]

    def opcode(new_order: str, new_scope: str) -> str:
        scopes = [] if name.startswith("barrier") else [new_scope]
        return ".".join([name, new_order, *scopes, *rest])

    if noun == "fence":
        yield f"drop this {_ORDERS[order]} fence", ""
    elif order == "acq_rel":
        yield f"drop the acquire of this {noun}", opcode("release", scope)
        yield f"drop the release of this {noun}", opcode("acquire", scope)
    else:
        yield f"drop the {order} of this {noun}", opcode("relaxed", scope)
    scopes = [each for each in _SCOPES if each != "cluster" or arch >= USUAL_ARCH or each == scope]
    if scope != "cta" and not any(each.startswith("sync_restrict") for each in rest):
        narrower = scopes[scopes.index(scope) - 1]
        change = f"narrow this {_ORDERS[order]} {noun} to {_SCOPES[narrower]} scope"
        yield change, opcode(order, narrower)


def _edits(
    ptx: str, ran: set[int], path: Path, borrowed: Set[Path]
) -> Iterator[tuple[tuple[str, str], _Edit]]:
    """Each weakening of an instruction that ran, by its place in the source and its words."""
    module, lines = Module(ptx), ptx.split("\n")
    arch = int(re.sub(r"\D", "", module.target))
    for number in sorted(ran):
        chain = calls(module.source_lines(number))
        if chain and all(is_harness(file) or file in borrowed for file, _ in chain):
            continue
        chain = [line for line in chain if not is_harness(line[0])]
        own = [index for index, (file, _) in enumerate(chain) if file.parent == path.parent]
        shown = dict.fromkeys(chain[:1] + [chain[index] for index in own[:1]])
        where = " from ".join(map(label, shown)) or f"{path.name}:{number}"
        for match in _INSTRUCTION.finditer(lines[number - 1].partition("//")[0]):
            qualifiers = match["qualifiers"].split(".")[1:]
            for change, opcode in _weakenings(match["name"], qualifiers, arch):
                start, end = (
                    (match.start("name"), match.end("qualifiers")) if opcode else match.span()
                )
                yield (where, change), _Edit(number, start, end, opcode)


def _edited(ptx: str, edits: Sequence[_Edit]) -> str:
    lines = ptx.split("\n")
    for line, start, end, text in sorted(edits, reverse=True):
        lines[line - 1] = lines[line - 1][:start] + text + lines[line - 1][end:]
    return "\n".join(lines)


def mutate_plan(
    name: str,
    path: Path,
    plan: Sequence[Scenario],
    schedules: int,
    borrowed: Set[Path] = frozenset(),
) -> list[Mutation]:
    """All compiled copies of a line change together, and run in the scenarios that reach them.

    What the harness itself calls in the `borrowed` files is left alone.
    """
    plan = [each for each in plan if each.helps_mutation and not (each.caveat or each.least_asked)]
    intact = explore(plan, range(len(plan)))
    if finding := intact.finding:
        if finding.kind in UNDECIDED:
            raise Unsupported(finding.message)
        raise LabError(f"{name} fails as it stands: {finding.kind}: {finding.message}")
    reached = {id(plan[place]): usage.ordering_lines for place, usage in intact.usage.items()}
    ran: dict[Source, set[int]] = defaultdict(set)
    for scenario in plan:
        ran[scenario.source] |= reached[id(scenario)]
    texts = {source: source.ptx() for source, lines in ran.items() if lines}
    mutants: dict[tuple[str, str], dict[Source, list[_Edit]]] = defaultdict(dict)
    for source, ptx in texts.items():
        for key, edit in _edits(ptx, ran[source], path, borrowed):
            mutants[key].setdefault(source, []).append(edit)
    mutations = []
    for (where, change), edits in sorted(mutants.items()):
        lines = {source: {edit.line for edit in each} for source, each in edits.items()}
        reaching = [each for each in plan if reached[id(each)] & lines.get(each.source, set())]
        edited = {source: _edited(texts[source], each) for source, each in edits.items()}
        found = explore(reaching, range(schedules), edited).finding
        if found and found.kind in UNDECIDED:
            raise Unsupported(f"{where}: {change}: {found.message}")
        mutations.append(Mutation(name, where, change, found.kind if found else ""))
    return mutations


def mutate(header: Header, schedules: int = SCHEDULES) -> list[Mutation]:
    """Every mutant of a barrier that passes. A header for both vendors is mutated as CUDA."""
    plan = plan_for(header)
    for_nvidia = [case for case in plan if not case.target.is_hip]
    harness = include_dir() / header.family.harness
    borrowed = {(harness.parent / name).resolve() for name in INCLUDE.findall(read_source(harness))}
    return mutate_plan(
        header.name, header.path, for_nvidia or plan, schedules, borrowed - {header.path}
    )
