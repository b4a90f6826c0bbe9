"""The CPU checker: a barrier's own text, run under many seeded schedules of the model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event, Lock

from ..run.compiler import compile_program
from ..run.programs import trial_program
from ..run.worker import Worker
from ..spec.catalogue import Header
from ..spec.errors import CompileError, KernelLost, Unsupported
from ..spec.plan import Trial
from .host_bench import MODELLED_CARD, Case, HostBench, Mutant, Site
from .host_build import build_model, build_subject
from .scenarios import Finding, describe_case, examples_of, near_wrap, relaunch, runnable, trials_of
from .symbols import code_at, label, source_lines
from .verdict import Step, Verdict, of_finding, of_pass

SCHEDULES = 1000
# A case gets no more schedules once it has had its share of this many steps for each one asked.
STEPS_A_SCHEDULE = 4000
_LAUNCHES = ((5, 4), (2, 1, 3), (9,), (1, 1, 4))
_WRAP_TURN, _RESIZE_TURN = 2, 3
_WIDE = 35  # more peers than a warp has lanes; such a case is slow, so it gets few rounds
_MODEL_BUILD = Lock()


@dataclass
class Outcome:
    schedules: int = 0
    most_participants: int = 0
    wrap_checked: bool | None = None
    finding: Finding | None = None
    seed: int = 0
    ordering_sites: set[Site] = field(default_factory=set)


def explore(
    model: Path, cases: Sequence[Case], seeds: range, mutants: Mapping[Path, Mutant]
) -> Iterator[Outcome]:
    """Runs in the worker, and yields the outcome so far now and then.

    A seed alone decides the case, the scenario and every choice in it.
    """
    outcome, steps = Outcome(), Counter[int]()
    for seed in seeds:
        turn, index = divmod(seed, len(cases))
        wraps = turn % 256 == _WRAP_TURN and index < 2
        if not wraps and steps[index] > len(seeds) * STEPS_A_SCHEDULE / len(cases):
            continue
        case = cases[index]
        bench = HostBench(model, case, seed, mutants.get(case.subject))
        try:
            if wraps:
                outcome.wrap_checked = near_wrap(bench) and outcome.wrap_checked is not False
            else:
                _launches(bench, case.trial, turn)
                steps[index] += bench.steps
        except Finding as finding:
            if finding.tentative:
                outcome.wrap_checked = False
                continue
            outcome.finding, outcome.seed = finding, seed
            break
        outcome.schedules += 1
        outcome.most_participants = max(outcome.most_participants, case.trial.point["participants"])
        outcome.ordering_sites |= bench.ordering_sites()
        if outcome.schedules % 64 == 0:
            yield outcome
    yield outcome


def _launches(bench: HostBench, trial: Trial, turn: int) -> None:
    if turn % 8 == _RESIZE_TURN and _can_shrink(trial):
        _shrink_and_grow(bench, trial, 1 + turn // 8 % 3)
    elif trial.point["participants"] == _WIDE:
        relaunch(bench, (1, 2))
    else:
        relaunch(bench, _LAUNCHES[turn % len(_LAUNCHES)])


def _can_shrink(trial: Trial) -> bool:
    header, fewer = trial.header, trial.point["participants"] - 1
    is_promised = header.family.scope in ("cluster", "grid") and header.grid_size == "any"
    return is_promised and fewer in header.participants


def _shrink_and_grow(bench: HostBench, trial: Trial, rounds: int) -> None:
    """The last block sits out one launch, and comes back to whatever it left in the state."""
    blocks = trial.point["participants"]
    bench.reset()
    bench.run(rounds)
    for before, now in ((blocks, blocks - 1), (blocks - 1, blocks)):
        bench.switch_to(replace(trial, point={**trial.point, "participants": now}))
        try:
            bench.run(rounds)
        except Finding as finding:
            finding.during = f"a grid of {now} after one of {before} on one state"
            raise


def _model() -> Path:
    with _MODEL_BUILD:
        return build_model()


def _subject(trial: Trial) -> Path:
    try:
        return build_subject(trial)
    except CompileError as error:
        # A mistake in the header is one for the GPU's compiler too, whose words are then the ones.
        compile_program(trial_program(trial), f"sm_{max(trial.header.min_arch, 90)}", ptx=True)
        first = next((ln for ln in str(error).splitlines() if "error" in ln.lower()), str(error))
        raise Unsupported(f"it uses something that the CPU checker lacks: {first}") from None


def prepare(header: Header) -> tuple[Path, list[Case]]:
    """The model and the header's cases, compiled."""
    if header.needs or "<coop" in header.path.read_text() or "<cuda/b" in header.path.read_text():
        raise Unsupported("it has no host back end")
    points = examples_of(header)
    if header.family.scope != "block":
        # AMD's blocks may need to be a whole wave.
        threads = 64 if "hip" in header.backends else 32
        points.append({**points[0], "participants": _WIDE, "threads": threads})
    shapes = runnable(
        trials_of(header, points), lambda trial: header.family.shape(trial.point, MODELLED_CARD)
    )
    trials = [trial for trial, _ in shapes]
    distinct = {trial.subject(): trial for trial in trials}
    with ThreadPoolExecutor(2) as pool:
        model = pool.submit(_model)
        subjects = dict(zip(distinct, pool.map(_subject, distinct.values()), strict=True))
    widths = (32, 64) if "hip" in header.backends else (32,)
    cases = [Case(trial, subjects[trial.subject()], width) for width in widths for trial in trials]
    return model.result(), cases


def check_on_cpu(header: Header, seed: int, schedules: int, cancel: Event | None = None) -> Verdict:
    try:
        with Worker() as worker:
            model, cases = prepare(header)
            seeds = range(seed, seed + schedules)
            stream = worker.stream(explore, model, cases, seeds, {}, silence_s=30)
            for outcome in stream:  # noqa: B007
                if cancel and cancel.is_set():
                    raise Unsupported("interrupted")
    except Unsupported as error:
        return Verdict(header.name, "cpu", "not checked", str(error))
    except KernelLost:
        return Verdict(header.name, "cpu", "not checked", "it crashed the checker, or never ended")
    if (finding := outcome.finding) is None:
        tried = f"{outcome.schedules} schedules"
        return of_pass(header, "cpu", tried, outcome.most_participants, bool(outcome.wrap_checked))
    case = cases[outcome.seed % len(cases)]
    width = f"warps of {case.warp_size}" if "hip" in header.backends else ""
    verdict = of_finding(header, "cpu", finding, describe_case(case.trial), width)
    return replace(verdict, seed=outcome.seed, trace=_trace(header, case, finding))


def _trace(header: Header, case: Case, finding: Finding) -> list[Step]:
    """Each step at its line in the header itself, or else at the innermost line that there is."""
    calls = source_lines(case.subject, [site for site, _, _ in finding.steps])
    steps = []
    for site, who, what in finding.steps:
        lines = [line for line in calls[site] if line[0] == header.path] or calls[site]
        where = (label(lines[0]), code_at(lines[0])) if lines else ("", "")
        steps.append(Step(who, what, *where))
    return steps
