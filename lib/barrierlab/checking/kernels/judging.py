"""From the schedules of a whole kernel to its verdict."""

import linecache
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...spec.axes import one_number, upto
from ...spec.errors import Unsupported
from ..exploring import SCHEDULES, explore
from ..mutation import Mutation, mutate_plan
from ..scenarios import Finding, Step
from ..verdict import Verdict, counted, listed, of_finding
from .code import Buffer
from .runs import KernelRun

_STRONG_VECTOR = re.compile(r"\.(relaxed|acquire|release|volatile)\S*\.v[248]\.")


@dataclass(frozen=True, repr=False)
class KernelVerdict(Verdict):
    """After a pass, `arrays` has what the first schedule left in each array that was given."""

    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class KernelCheck:
    """A kernel that is ready to be judged or mutated."""

    plan: Sequence[KernelRun]
    notes: Sequence[str]

    def verdict(self, seed: int = 0, schedules: int = SCHEDULES) -> KernelVerdict:
        seed = one_number("seed", seed, upto(2**31))
        schedules = one_number("schedules", schedules, upto(10**7, 1))
        name, stream = self.plan[0].code.name, self.plan[0].stream
        try:
            done = explore(self.plan, range(seed, seed + schedules))
        except Unsupported as error:
            return KernelVerdict(name, "cpu", "not checked", str(error))
        if finding := done.finding:
            run = self.plan[done.seed % len(self.plan)]
            late = "a very late peer" if run.has_late_peer else ""
            verdict = of_finding(name, "cpu", finding, str(stream), run.code.target, late)
            told = {
                "seed": done.seed,
                "notes": (*_advice(run, finding), *self._if_vectors_tear(schedules)),
                "trace": _in_cell(run, finding),
            }
            return KernelVerdict(**vars(verdict) | told)
        ran = [self.plan[place] for place, usage in done.usage.items() if usage.schedules]
        if not ran:
            return KernelVerdict(name, "cpu", "not checked", done.why_nothing_ran)
        covered = f"for {listed(run.code.target for run in ran)}; {stream}"
        if any(run.has_late_peer for run in ran):
            covered += "; with a very late peer"
        notes = [*self.notes, *done.notes]
        for place, finding in done.set_aside.items():
            notes.append(
                f"it was not checked for {self.plan[place].code.target}: {finding.message}"
            )
        results = [usage.result for usage in done.usage.values() if usage.result] or [({}, set())]
        if varying := sorted(set().union(*(names for _, names in results))):
            notes.append(f"what is left in {listed(varying)} depends on the schedule")
        detail = f"no violation in {counted(done.schedules, 'schedule')}"
        facts = {"covered": covered, "notes": tuple(dict.fromkeys(notes)), "arrays": results[0][0]}
        return KernelVerdict(name, "cpu", "pass", detail, **facts)

    def _if_vectors_tear(self, schedules: int) -> list[str]:
        first = self.plan[0]
        if first.stream.whole_vectors or not _STRONG_VECTOR.search(first.code.ptx):
            return []
        stream = replace(first.stream, whole_vectors=True)
        whole = {id(run): replace(run, stream=stream) for run in self.plan}
        if explore([whole[id(run)] for run in self.plan], range(max(schedules, 100))).finding:
            return []
        return [
            "it fails only if a vector access tears, as PTX allows; --whole-vectors rules that out"
        ]

    def mutations(self, schedules: int = SCHEDULES) -> list[Mutation]:
        return mutate_plan(self.plan[0].code.name, self.plan[0].path, self.plan, schedules)


def _in_cell(run: KernelRun, finding: Finding) -> tuple[Step, ...]:
    """A notebook's cell is no file, and only this process has its lines."""

    def placed(step: Step) -> Step:
        file, _, line = step.where.rpartition(":")
        if file != run.path.name or run.path.is_file():
            return step
        code = linecache.getline(str(run.path), int(line)).strip()
        return replace(step, where=f"line {line}", code=code or step.code)

    return tuple(map(placed, finding.steps))


def _advice(run: KernelRun, finding: Finding) -> tuple[str, ...]:
    """What may be wrong with the launch, and not with the kernel."""
    stream, notes = run.stream, []
    if finding.kind == "deadlock" and stream.resident < math.prod(stream.grid):
        notes.append(f"only {stream.resident} blocks run at once; --resident changes that")
    if finding.kind in ("out of bounds", "misaligned"):
        for each in run.code.arguments:
            if isinstance(each, Buffer) and each.contents is None and each.name in finding.message:
                size = f"{each.bytes:,} zeroed bytes"
                notes.append(f"{each.name} had {size}; --arg {each.name}=TYPE[COUNT] changes that")
        if "shared" in finding.message and ".extern .shared" in run.code.ptx:
            size = f"{stream.shared_bytes} bytes of dynamic shared memory"
            notes.append(f"it had {size}; --shared-bytes changes that")
    if run.is_optional:
        notes.append(f"if it is not meant for {run.code.target}, name its architecture with --arch")
    return tuple(notes)
