"""What both checkers put a barrier through: its cases, relaunches, and starts near counter wrap."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..catalogue import Header
from ..families import Point
from ..plan import Trial, trial_at

# Rounds after which senses, phases and rotating buffers are back where they began.
PERIOD = 12
WRAPS = (2**32, 2**31, 2**16)
_MOST_COUNTERS = 3


@dataclass
class Finding(Exception):
    """A broken promise. Each step is an offset into the compiled code, who, and what they did."""

    kind: str
    message: str
    steps: tuple[tuple[int, str, str], ...] = ()
    ends_process: bool = False
    during: str = ""


class Bench(Protocol):
    """One trial on one checker. Its state lasts from run to run, until `reset`."""

    def reset(self) -> None: ...
    def run(self, rounds: int) -> None: ...
    def read_state(self) -> np.ndarray: ...
    def write_state(self, words: np.ndarray) -> None: ...


def trials_of(header: Header, points: Iterable[Point]) -> list[Trial]:
    """The header at these points, and at the first two again with each other choice of a tunable."""
    points = [point for point in points if point["participants"] in header.participants]
    others = [{name: choice} for name, choices in header.tunables.items() for choice in choices[1:]]
    tuned = [{**point, **other} for other in others for point in points[:2]]
    return [trial_at(header, point) for point in (*points, *tuned)]


def examples_of(header: Header) -> list[Point]:
    """The family's examples, each moved to the nearest size that the header takes."""
    first, last = header.participants[0], header.participants[-1]
    return [
        {**point, "participants": min(max(point["participants"], first), last)}
        for point in header.family.examples()
    ]


def describe_case(trial: Trial) -> str:
    """The point, less the axes that are at their defaults."""
    usual = trial_at(trial.header, {"participants": trial.point["participants"]}).point
    names = [name for name, value in trial.point.items() if usual.get(name) != value]
    return ", ".join(
        f"{name}={trial.point[name]}" for name in dict.fromkeys(["participants", "threads", *names])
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


def near_wrap(bench: Bench) -> bool:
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
    placed = True
    for index, wrap in _targets(step):
        # A word that overflows on the way may be a counter of its own, or half of a wider one.
        for width in ("u4", "u8"):
            try:
                if _cross(bench, step, index, wrap, width):
                    break
            except Finding as finding:
                if finding.during:
                    raise
                if finding.ends_process:
                    return False
        else:
            placed = False
    return placed


def _targets(step: np.ndarray) -> Iterator[tuple[int, int]]:
    """One counter of each speed, fastest first, since no other overflows before it does."""
    indices = np.flatnonzero(step)
    speeds, firsts = np.unique(np.abs(step[indices].view("i4").astype("i8")), return_index=True)
    for speed, index in list(zip(speeds, indices[firsts], strict=True))[::-1][:_MOST_COUNTERS]:
        yield from ((int(index), wrap) for wrap in WRAPS if 8 * speed < wrap)


def _cross(bench: Bench, step: np.ndarray, index: int, wrap: int, width: str) -> bool:
    bench.reset()
    bench.run(PERIOD)
    state, speed = bench.read_state(), int(step.view("i4")[index])
    distance = (wrap - int(state[index])) * (1 if speed > 0 else -1) % wrap
    periods = max(distance // abs(speed) - 2, 0)
    moved = (state.view(width) + step.view(width) * np.dtype(width).type(periods)).view("u4")
    bench.write_state(moved)
    bench.run(PERIOD)
    if not np.array_equal(bench.read_state()[step != 0], (moved + step)[step != 0]):
        return False
    try:
        bench.run(2 * PERIOD + 3)
    except Finding as finding:
        finding.during = f"the word at state+{4 * index} passing 2^{wrap.bit_length() - 1}"
        raise
    return True
