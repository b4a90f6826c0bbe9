"""`sweep`: plan, compile, check, time, and return the table."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from .card import Card
from .catalogue import Selection, find
from .columns import FIXED, OUTCOMES
from .compiler import Program, compile_all, trial_program
from .errors import LabError, Unsupported
from .hardware import require_gpu
from .metadata import describe_run
from .plan import Trial, parse_axes, plan
from .worker import WORKER, KernelLost

Row = dict[str, Any]


def sweep(barriers: Selection, *, seed: int = 0, **axes: object) -> pd.DataFrame:
    """Checks and times each barrier at every combination of the axes: one row a point.

    A point that cannot run, breaks its promise or hangs gets a row that says so. If the sweep is
    interrupted, the finished points are returned, with a warning.
    """
    headers = find(barriers)
    values = parse_axes(headers, axes)
    card = require_gpu()
    trials = plan(headers, values, card)
    rows: list[Row] = []
    try:
        for finished in measure(trials, card, seed):
            rows.extend(finished)
    except KeyboardInterrupt:
        warnings.warn(f"interrupted: returning the {len(rows)} finished points", stacklevel=2)
    table = tabulate(rows)
    peers = sorted({trial.header.family.peers(trial.point) for trial in trials})
    table.attrs["metadata"] = describe_run(card, seed) | {"peers": "; ".join(peers)}
    return table


def tabulate(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows as a table: the fixed columns, then further axes, then further outcomes."""
    table = pd.DataFrame(rows)
    axes = [name for name in table if name not in (*FIXED, *OUTCOMES)]
    outcomes = [name for name in OUTCOMES if name in table and name not in FIXED]
    return table.reindex(columns=[*FIXED, *axes, *outcomes])


def measure(trials: Sequence[Trial], card: Card, seed: int) -> Iterator[list[Row]]:
    """Yields the rows of one point's contenders at a time."""
    if not isinstance(seed, int) or not 0 <= seed < 2**32:
        raise LabError(f"seed={seed!r} is not valid; it takes whole numbers below 2**32")
    headers = {trial.header.name: trial.header for trial in trials}
    hashes = {name: header.source_hash() for name, header in headers.items()}

    def row(trial: Trial, outcome: Row) -> Row:
        name = trial.header.name
        labels = {
            "reason": "",
            "note": "",
            "orders": trial.header.orders,
            "source_hash": hashes[name],
        }
        return {"barrier": name, "device": card.name, **trial.point, **labels, **outcome}

    contests, skipped = _compile(trials, card)
    with tqdm(total=len(trials), unit="point", delay=2, leave=False) as bar:
        if skipped:
            bar.update(len(skipped))
            yield [row(trial, outcome) for trial, outcome in skipped]
        for entries in contests:
            yield [row(trial, outcome) for trial, outcome in _contest(entries, seed)]
            bar.update(len(entries))


def _compile(
    trials: Sequence[Trial], card: Card
) -> tuple[list[list[tuple[Trial, Path]]], list[tuple[Trial, Row]]]:
    """Groups the trials into contests. All is compiled first, so that an error comes at once."""
    WORKER.start()
    contests: dict[object, list[tuple[Trial, Program]]] = defaultdict(list)
    skipped = []
    for trial in trials:
        try:
            trial.shape(card)
            program = trial_program(trial)
        except Unsupported as error:
            skipped.append((trial, {"status": "skipped", "reason": str(error)}))
        else:
            contests[_conditions(trial)].append((trial, program))
    programs = [program for entries in contests.values() for _, program in entries]
    cubins = iter(compile_all(programs, f"sm_{card.arch}"))
    return [[(t, next(cubins)) for t, _ in entries] for entries in contests.values()], skipped


def _conditions(trial: Trial) -> tuple[object, ...]:
    """Trials under the same conditions are contenders, whatever their family or tunables."""
    shared = ("participants", "threads", "payload_bytes", "skew_ns", "traffic")
    worker = trial.header.family.worker(trial.point)
    return (*(trial.point[name] for name in shared), trial.point.get("grids", 1), worker)


def _contest(entries: list[tuple[Trial, Path]], seed: int) -> Iterator[tuple[Trial, Row]]:
    """Runs the contest again without any contender that takes the worker down."""
    worker = entries[0][0].header.family.worker(entries[0][0].point)
    while entries:
        running, outcomes = 0, {}
        try:
            for running, outcome in worker.stream("barrierlab.gpu.contest:contest", entries, seed):
                if outcome is not None:
                    outcomes[running] = outcome
        except KernelLost as lost:
            outcomes[running] = {"status": lost.status, "reason": lost.reason}
        except RuntimeError as error:  # such as a card out of memory; the other points still count
            outcomes[running] = {"status": "failed", "reason": str(error).strip().splitlines()[-1]}
        yield from ((entries[index][0], outcome) for index, outcome in outcomes.items())
        entries = [entry for index, entry in enumerate(entries) if index not in outcomes]
