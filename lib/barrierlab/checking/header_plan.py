"""The scenarios that the CPU checker puts a header through."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ..spec.catalogue import Header
from ..spec.errors import Unsupported
from ..spec.families import Point
from ..spec.paths import include_dir
from ..spec.plan import Task, task_at
from ..spec.sources import read_source
from .builds import WIDE_WAVE, Build, Target, build_of
from .executor import Module
from .exploring import Scenario, Usage
from .model_bench import MODELLED_CARD, MidLaunchBench, ModelBench, card_for
from .ptx import USUAL_ARCH, architectures
from .scenarios import (
    WRAPS,
    Finding,
    examples_of,
    near_wrap,
    nearest_size,
    relaunch,
    runnable,
    tasks_of,
)

MAX_THREADS = 1024
# A plan begins with at least this many small scenarios, so that a simple fault has a short trace.
_SMALL_PER_LAP = 140
_LAUNCHES = ((5, 4), (2, 1, 3), (9,), (1, 1, 4))
_LATE_PEERS_PER_LAP, _LARGE_PER_LAP = 12, 3
# More than a warp has lanes, one for each SM of an H100, more than 256, and an H100 that is full.
_FULL_CARD = MODELLED_CARD.resident_blocks(256)
_MANY_BLOCKS = {
    "cluster": (16,),
    "grid": (35, MODELLED_CARD.sm_count, 300, _FULL_CARD),
    "system": (MODELLED_CARD.sm_count,),
}
# A full card can take many seconds, so it waits until so many schedules are asked for.
LONG_RUN = 10_000
ONLY_IN = {1: "it is right in one dimension only", 2: "it is right in one or two dimensions only"}
# At 3 or 5, the very first arrival of a round takes a count past 2^32, which hides some faults.
_AWKWARD_SIZE = 6
# More would keep the second core from sharing in the compilation.
_SUBJECTS_PER_PROGRAM = 8
# With a state that is zeroed for each launch, no counter gets this far in less than many seconds.
_FAR = 2**31


@dataclass(eq=False)
class Case(Scenario):
    """Launches on one state. `topic` is what a pass says that it covered."""

    task: Task
    target: Target
    launches: Sequence[int] = ()
    caveat: str = ""
    is_optional: bool = False
    source: Build = field(init=False)
    topic = ""

    def bench(self, module: Module, seed: int, usage: Usage) -> ModelBench:
        return ModelBench(module, self.task, self.source, seed, usage)

    def play(self, module: Module, seed: int, usage: Usage) -> None:
        # A multiplicative hash, since a case's seeds are a whole lap of the plan apart.
        drawn = _LAUNCHES[seed * 0x9E3779B1 % 2**32 * len(_LAUNCHES) >> 32]
        relaunch(self.bench(module, seed, usage), self.launches or drawn)


@dataclass(eq=False)
class Resized(Case):
    """Another grid takes the state for one launch, and the first comes back to what it left."""

    other_size: int = 0
    topic = "changes of grid size"

    def play(self, module: Module, seed: int, usage: Usage) -> None:
        bench, blocks = self.bench(module, seed, usage), self.task.point["participants"]
        rounds = self.launches[0]
        relaunch(bench, [rounds])
        for before, now in ((blocks, self.other_size), (self.other_size, blocks)):
            bench.switch_to(at_size(self.task, now))
            try:
                bench.run(rounds)
            except Finding as finding:
                finding.during = f"a grid of {now} after one of {before} on one state"
                raise


class LatePeer(Case):
    topic = "a very late peer"
    least_schedules = 4
    helps_mutation = False

    def play(self, module: Module, seed: int, usage: Usage) -> None:
        bench = self.bench(module, seed, usage)
        bench.reset()
        try:
            bench.run_together([3], late_peer=True)
        except Finding as finding:
            finding.during = self.topic
            raise


class Overlapped(Case):
    """Each launch constructs its barrier while the one before it still runs."""

    topic = "set-up before griddepcontrol.wait"
    least_schedules = 3

    def play(self, module: Module, seed: int, usage: Usage) -> None:
        bench = self.bench(module, seed, usage)
        bench.reset()
        bench.run_together([3, 2, 2], overlap=True)


@dataclass(eq=False)
class Wrap(Case):
    """Counters in memory move between launches, and those in registers in mid-launch."""

    wraps: Sequence[int] = WRAPS
    topic = "counter wrap"
    least_schedules = 2
    helps_mutation = False

    def play(self, module: Module, seed: int, usage: Usage) -> None:
        header, placed = self.task.header, []
        is_kept = header.zeroed == "once"
        if is_kept and header.family.scope != "block":
            placed.append(near_wrap(self.bench(module, seed, usage), wraps=self.wraps))
        in_launch = MidLaunchBench(module, self.task, self.source, seed, usage)
        if in_launch.has_counter_in_registers() or not is_kept:
            placed.append(near_wrap(in_launch, wraps=self.wraps))
        if placed and not any(placed):
            raise Finding("wrap", "the barrier did not run as predicted", tentative=True)


def at_size(task: Task, participants: int) -> Task:
    return task_at(task.header, {**task.point, "participants": participants})


def targets_of(header: Header) -> list[Target]:
    """The first gets every scenario. Our platform and NVIDIA's libraries all branch at sm_90."""
    targets: list[Target] = []
    if "cuda" in header.backends:
        usual = max(header.min_arch, USUAL_ARCH)
        archs = [
            *architectures(header.path, header.options, usual, header.min_arch),
            header.min_arch,
        ]
        targets += map(Target, dict.fromkeys(archs))
    if "hip" in header.backends:
        targets.append(Target(warp_size=WIDE_WAVE))
    return targets


def _fitting(header: Header, points: Iterable[Point], target: Target) -> list[Task]:
    """Once each, at the nearest sizes that the header takes, less those that its family refuses."""
    found = {}
    for point in points:
        size = nearest_size(header, point["participants"])
        task = task_at(header, {**point, "participants": size})
        with suppress(Unsupported):
            if header.family.shape(task.point, card_for(target)).threads <= MAX_THREADS:
                found[tuple(sorted(task.point.items()))] = task
    return list(found.values())


def _large(header: Header, base: Point, target: Target) -> list[Task]:
    """What users launch: a usual and the largest block, and many blocks of one warp."""
    scope, warp = header.family.scope, target.warp_size
    if scope == "block":
        sizes = range(nearest_size(header, MAX_THREADS), 0, -1)
        fitting = (_fitting(header, [{**base, "participants": n}], target) for n in sizes)
        return next(filter(None, fitting), [])
    shapes = [(3, 256), (2, MAX_THREADS), *((blocks, warp) for blocks in _MANY_BLOCKS[scope])]
    return _fitting(header, [{**base, "participants": n, "threads": t} for n, t in shapes], target)


def _for_wrap(header: Header, small: Sequence[Task], target: Target) -> list[Task]:
    """A small size, and one that is no power of two, so that a count wraps in mid-round."""
    if header.family.scope == "block":
        return [small[-1] if small[-1].point["participants"] > 1 else small[0]]
    least = max(header.participants[0], _AWKWARD_SIZE)
    sizes = 2, least + 1 if least.bit_count() == 1 else least
    if sizes[1] not in header.participants:
        sizes = 2, 3
    points = [{**small[0].point, "participants": size} for size in sizes]
    in_one_warp = [{**point, "threads": target.warp_size} for point in points]
    return _fitting(header, in_one_warp, target) or _fitting(header, points, target)


def _code_of(task: Task) -> tuple[object, ...]:
    """Between blocks, a checked round takes its payload's size at run time, and not from macros."""
    family = task.header.family
    is_between_blocks = family.scope in ("grid", "system") and not family.is_kernel_boundary
    if is_between_blocks or "workload::" not in read_source(include_dir() / family.harness):
        return (task.subject(),)
    return task.subject(), *task.macros(None).values()


def _on_other_target(header: Header, small: Sequence[Task], target: Target) -> Iterator[Case]:
    """The small tasks that two compilations serve."""
    points = [task.point for task in small]
    if target.is_hip:
        points.insert(1, {**points[0], "threads": 3 * WIDE_WAVE})
    tasks = _fitting(header, points, target)
    codes = list(dict.fromkeys(map(_code_of, tasks)))[:2]
    return (Case(task, target, is_optional=True) for task in tasks if _code_of(task) in codes)


def _resized(header: Header, small: Sequence[Task], target: Target) -> Iterator[Case]:
    """One block fewer, or three more."""
    is_promised = header.grid_size == "any" and header.zeroed == "once"
    if not is_promised or header.family.scope not in ("cluster", "grid"):
        return
    several = [task for task in small if task.point["participants"] > 1]
    for rounds, task in enumerate(several[:3], 1):
        blocks = task.point["participants"]
        other = blocks + 3 if rounds == 3 or blocks == header.participants[0] else blocks - 1
        for moved in _fitting(header, [{**task.point, "participants": other}], target):
            if moved != task and _code_of(moved) == _code_of(task):
                yield Resized(task, target, [rounds], other_size=moved.point["participants"])


def _wraps(header: Header, task: Task, target: Target) -> Iterator[Case]:
    if header.zeroed == "once":
        is_first_of_two = task.point["participants"] == 2 < header.participants[-1]
        is_brief = is_first_of_two and header.family.scope != "block"
        yield Wrap(task, target, wraps=WRAPS[-2:] if is_brief else WRAPS)
    else:
        yield Wrap(task, target, wraps=[wrap for wrap in WRAPS if wrap < _FAR])
        caveat = "a launch must end before any of its counters reaches 2^31"
        yield Wrap(task, target, caveat=caveat, wraps=[wrap for wrap in WRAPS if wrap >= _FAR])


def _special(header: Header, small: Sequence[Task], target: Target) -> Iterator[Case]:
    family, task = header.family, small[0]
    if not family.is_kernel_boundary:
        yield from [LatePeer(task, target)] * _LATE_PEERS_PER_LAP
        for each in _for_wrap(header, small, target):
            yield from [*_wraps(header, each, target)] * Wrap.least_schedules
    for large in _large(header, task.point, target):
        blocks = large.point["participants"] if family.scope != "block" else 1
        launches = [2] if blocks > MODELLED_CARD.sm_count else [2, 1]
        if family.scope == "system" and blocks == MODELLED_CARD.sm_count:
            launches = [1]  # every PE may signal every other, which takes seconds for each round
        case = Case(large, target, launches)
        case.helps_mutation = len(launches) > 1  # the slowest cases are left out
        case.least_asked = LONG_RUN if blocks > _FULL_CARD // 2 else 0
        case.least_schedules = _LARGE_PER_LAP if blocks < MODELLED_CARD.sm_count else 1
        yield from [case] * case.least_schedules
    for dimensions in range(2, header.dimensions + 1) if "dimensions" in family.defaults else ():
        point = {**task.point, "participants": 4 * dimensions, "dimensions": dimensions}
        for folded in _fitting(header, [{**point, "threads": 64}], target):
            yield Case(folded, target, [2, 1], ONLY_IN[dimensions - 1])
    can_overlap = family.scope in ("grid", "system") and not family.is_kernel_boundary
    if can_overlap and header.zeroed == "once" and not target.is_hip:
        caveat = "in a dependent launch, construct it only after griddepcontrol.wait"
        yield from [Overlapped(task, target, caveat=caveat)] * 3


def plan_for(header: Header) -> list[Case]:
    """One lap. Any run of this many seeds, wherever it starts, plays every scenario."""
    if header.needs == "nvshmem":
        raise Unsupported("NVSHMEM's device library needs its run-time library and a GPU")
    first, *others = targets_of(header)
    tasks, card = tasks_of(header, examples_of(header)), card_for(first)
    small = [task for task, _ in runnable(tasks, lambda t: header.family.shape(t.point, card))]
    cases = [Case(task, first) for task in small]
    cases += [case for target in others for case in _on_other_target(header, small, target)]
    cases += _resized(header, small, first)
    plan = [*cases * -(-_SMALL_PER_LAP // len(cases)), *_special(header, small, first)]
    sharing = defaultdict(list)
    subjects = list(dict.fromkeys(case.task.subject() for case in plan))
    for case in dict.fromkeys(plan):
        part = subjects.index(case.task.subject()) // _SUBJECTS_PER_PROGRAM
        sharing[case.target, part, _code_of(case.task)[1:]].append(case)
    for (target, *_), group in sharing.items():
        moved = [case.task for case in group if isinstance(case, Wrap)]
        build = build_of([case.task for case in group], target, moved)
        for case in group:
            case.source = build
    return plan
