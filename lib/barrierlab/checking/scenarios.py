"""What both checkers put a barrier through: its cases, relaunches, and starts near counter wrap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol, TypeVar

import numpy as np

from ..spec.catalogue import Header
from ..spec.errors import Unsupported
from ..spec.families import Point
from ..spec.plan import Task, task_at
from .points import points_of

# Rounds after which senses, phases and rotating buffers are back where they began.
PERIOD = 12
WRAPS = (2**8, 2**15, 2**16, 2**31, 2**32)
_MOST_COUNTERS, _ROUNDS_AFTER_WRAP = 3, 4
# The kinds of finding that are no broken promise, but leave the question open.
UNDECIDED = ("unmodelled", "step limit")
# A wait trapped by its own time-out while its peer was only slow, so the schedule shows nothing.
TIMED_OUT = "timed out"

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """One line of a counter-example. `where` is `file:line`, and `code` is that line."""

    who: str
    what: str
    where: str
    code: str


@dataclass
class Finding(Exception):
    """A broken promise, and the steps that led to it."""

    kind: str
    message: str
    steps: tuple[Step, ...] = ()
    ends_process: bool = False
    during: str = ""
    # Met on a state that was moved by guesswork, so it proves nothing.
    tentative: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Finding, tuple(vars(self).values())


@dataclass
class GpuOutcome:
    """`case` is the index of the last task that ran, and `refusal` why one could not."""

    case: int = 0
    most_participants: int = 0
    rounds: int = 0
    refusal: str = ""
    wrap_checked: bool = True
    finding: Finding | None = None
    worker_is_spoilt: bool = False


class Bench(Protocol):
    """One task on one checker. Its state lasts from run to run, until `reset`."""

    def reset(self) -> None: ...
    def run(self, rounds: int) -> None: ...
    def read_state(self) -> np.ndarray: ...
    def write_state(self, words: np.ndarray) -> None: ...


def _words_of(header: Header, point: Point) -> list[str]:
    """The tunables that the point sets to a word, which the header may not offer."""
    return [name for name in header.tunables if isinstance(point.get(name), str)]


def tasks_of(header: Header, points: Iterable[Point]) -> list[Task]:
    """The header at these points, and at two of them with each other choice of a tunable."""
    points = [
        point
        for point in points
        if point["participants"] in header.participants
        and all(point[name] in header.tunables[name] for name in _words_of(header, point))
    ]
    others = [{name: choice} for name, choices in header.tunables.items() for choice in choices[1:]]
    others = [one for one in others if not any(one.items() <= point.items() for point in points)]
    plain = [point for point in points if not _words_of(header, point)]
    tuned = [{**point, **other} for other in others for point in plain[:2]]
    return [task_at(header, point) for point in (*points, *tuned)]


def runnable(tasks: Iterable[Task], attempt: Callable[[Task], T]) -> list[tuple[Task, T]]:
    """Each task that `attempt` does not refuse, with its result. Unsupported if there are none."""
    found, refusal = [], "it takes no size that this checker tries"
    for task in tasks:
        try:
            found.append((task, attempt(task)))
        except Unsupported as error:
            refusal = str(error)
    if not found:
        raise Unsupported(refusal)
    return found


def nearest_size(header: Header, participants: int) -> int:
    return min(max(participants, header.participants[0]), header.participants[-1])


def examples_of(header: Header) -> list[Point]:
    """The family's examples, each moved to the nearest size that the header takes."""
    return [
        {**point, "participants": nearest_size(header, point["participants"])}
        for point in points_of(header.family)
    ]


def describe_case(task: Task) -> str:
    """The point, less the axes that are at their defaults."""
    usual = task_at(task.header, {"participants": task.point["participants"]}).point
    names = [name for name, value in task.point.items() if usual.get(name) != value]
    return ", ".join(
        f"{name}={task.point[name]}" for name in dict.fromkeys(["participants", "threads", *names])
    )


def relaunch(bench: Bench, launches: Iterable[int]) -> None:
    """Launches of these many rounds each, on one state with no reset."""
    bench.reset()
    for number, rounds in enumerate(launches, 1):
        try:
            bench.run(rounds)
        except Finding as finding:
            finding.during = f"launch {number} on one state" if number > 1 else ""
            raise


def near_wrap(bench: Bench, tries: int = 1, wraps: Sequence[int] = WRAPS) -> bool:
    """Takes each counter in the state across each wrap. False if some could not be put there.

    A counter is a word that grows by the same amount in each period. All are moved on together, as
    if many periods had run. That is only a guess at the barrier's inner workings, so a failure
    counts only after the moved state has run one period as predicted.
    """
    bench.reset()
    states = []
    for _ in range(3):
        bench.run(PERIOD)
        states.append(bench.read_state())
    step = states[1] - states[0]
    step[step != states[2] - states[1]] = 0
    if not step.any():
        return True
    # Words that are written afresh each round, such as a payload, grow too but count nothing.
    if (after := _one_period_on(bench, step, 5, "u4")) is None:
        return False
    step[after == states[1]] = 0
    placed = True
    # The length of a launch decides which of its rounds have a straggler.
    for (index, wrap), extra_rounds in product(_targets(step, wraps), range(tries)):
        speed = int(step.view("i4")[index])
        distance = (wrap - int(states[0][index])) * (1 if speed > 0 else -1) % wrap
        periods = max(distance // abs(speed) - 2, 0)
        # A word that overflows on the way may be one counter, half of one, or several.
        for width in ("u4", "u8", "u2", "u1"):
            after = _one_period_on(bench, step, periods, width)
            predicted = _moved(states[0], step, periods + 1, width)
            if after is not None and np.array_equal(after[step != 0], predicted[step != 0]):
                break
        else:
            placed = False
            continue
        try:
            bench.run(2 * PERIOD + _ROUNDS_AFTER_WRAP + extra_rounds)
        except Finding as finding:
            finding.during = f"a counter passing 2^{wrap.bit_length() - 1}"
            raise
    return placed


def _targets(step: np.ndarray, wraps: Sequence[int]) -> Iterator[tuple[int, int]]:
    """One counter of each speed, fastest first, since no other overflows before it does."""
    indices = np.flatnonzero(step)
    speeds, firsts = np.unique(np.abs(step[indices].view("i4").astype("i8")), return_index=True)
    for speed, index in list(zip(speeds, indices[firsts], strict=True))[::-1][:_MOST_COUNTERS]:
        yield from ((int(index), wrap) for wrap in wraps if 8 * speed < wrap)
        # At the widest wrap, a counter's low bytes wrap too.
        wraps = [wrap for wrap in wraps if wrap not in (2**8, 2**16) or wrap == max(wraps)]


def _moved(state: np.ndarray, step: np.ndarray, periods: int, width: str) -> np.ndarray:
    moved: np.ndarray = state.view(width) + step.view(width) * np.array(periods).astype(width)
    return moved.view("u4")


def _one_period_on(bench: Bench, step: np.ndarray, periods: int, width: str) -> np.ndarray | None:
    """The state after a period, a jump of `periods`, and one more; None if it broke down."""
    bench.reset()
    bench.run(PERIOD)
    bench.write_state(_moved(bench.read_state(), step, periods, width))
    try:
        bench.run(PERIOD)
    except Finding as finding:
        finding.tentative = True
        if finding.ends_process:
            raise
        return None
    return bench.read_state()
