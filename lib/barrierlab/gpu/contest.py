"""Timing the contenders at one point against each other."""

import pkgutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Unsupported
from ..plan import Trial
from ..summary import SAMPLE_COUNTS, Reading, is_settled, summarise
from . import driver
from .runner import MAX_PLACEMENT, PILOT_ROUNDS, Runner, Violation
from .traffic import surroundings

SAMPLE_NS = 400_000
# Each event is a contender's index with its outcome, or with None just before it runs a kernel.
Event = tuple[int, dict[str, Any] | None]


def contest(entries: Sequence[tuple[Trial, Path]], seed: int) -> Iterator[Event]:
    """Checks each contender, then samples them in turn, so that drift reaches all alike."""
    runners: dict[int, Runner] = {}
    for index, (trial, cubin) in enumerate(entries):
        yield index, None
        try:
            runners[index] = pkgutil.resolve_name(trial.header.family.runner)(trial, cubin, seed)
        except Unsupported as error:
            yield index, {"status": "skipped", "reason": str(error)}
    if not runners:
        return

    point = entries[0][0].point
    placements = 256 * np.random.default_rng(seed).integers(
        MAX_PLACEMENT // 256, size=SAMPLE_COUNTS[-1]
    )
    rounds: dict[int, int] = {}
    readings: dict[int, list[Reading]] = {index: [] for index in runners}

    def prepare(index: int, runner: Runner) -> None:
        runner.check()
        pilot_ns = runner.sample(PILOT_ROUNDS, 0).ns
        rounds[index] = int(np.clip(SAMPLE_NS / pilot_ns, PILOT_ROUNDS, runner.max_rounds))

    def sample(index: int, runner: Runner) -> None:
        placement = int(placements[len(readings[index])])
        readings[index].append(runner.sample(rounds[index], placement))

    def conclude(index: int, runner: Runner) -> dict[str, Any]:
        tail = np.concatenate([runner.round_cycles(rounds[index], int(p)) for p in placements[:2]])
        return summarise(runner.trial, driver.card(), readings[index], tail)

    def each(step: Any) -> Iterator[Event]:
        for index, runner in list(runners.items()):
            yield index, None
            try:
                if outcome := step(index, runner):
                    yield index, outcome
            except (Violation, Unsupported) as error:
                del runners[index]
                status = "failed" if isinstance(error, Violation) else "skipped"
                yield index, {"status": status, "reason": str(error)}

    with surroundings(point["traffic"]) as address:
        if point["traffic"] != "none":
            for runner in runners.values():
                runner.surroundings = address
        yield from each(prepare)
        for count in range(1, SAMPLE_COUNTS[-1] + 1):
            yield from each(sample)
            if count in SAMPLE_COUNTS and all(is_settled(readings[index]) for index in runners):
                break
        yield from each(conclude)
