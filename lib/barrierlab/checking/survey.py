"""Which check catches which broken barrier, beside how often a timing loop does."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..card import Card
from ..catalogue import Header, find
from ..compiler import compile_program, trial_program
from ..hardware import require_gpu
from ..paths import ROOT
from ..plan import Trial, trial_at
from .cpu import SCHEDULES, check_on_cpu, own_worker
from .gpu import check_on_gpu
from .scenarios import describe_case, examples_of, trials_of
from .verdict import Verdict

BROKEN = ROOT / "tests" / "broken"
LOOP_RUNS = 50
# Many of these hang, and each hang costs a deadline and a process, so several share the card.
_AT_ONCE = 10

Row = dict[str, Any]


def _loop_trial(header: Header, found: Verdict, card: Card) -> Trial:
    """A point at which the fault is live, made as large as a benchmark would make it."""
    if found.status != "violation":
        return trial_at(header, {"participants": card.resident_blocks(256), "threads": 256})
    trials = trials_of(header, examples_of(header))
    matches = [trial for trial in trials if found.case.startswith(describe_case(trial))]
    trial = max(matches, key=lambda trial: len(describe_case(trial)), default=trials[0])
    if header.family_name != "grid":
        return trial
    return trial_at(header, {**trial.point, "participants": card.sm_count})


def _rows(header: Header, card: Card) -> list[Row]:
    def row(check: str, tries: int, catches: int, note: str) -> Row:
        outcome = {"tries": tries, "catches": catches, "note": note}
        return {"barrier": header.name, "check": check, **outcome}

    with own_worker() as worker:
        verdicts = check_on_cpu(header, 0, SCHEDULES), check_on_gpu(header, card, 0, worker)
        rows = [row(v.checker, 1, int(v.status == "violation"), v.kind) for v in verdicts]
        bare = _loop_trial(header, verdicts[0], card)
        payload = {"payload_bytes": bare.point["payload_bytes"] or 4 * bare.point["threads"]}
        loaded = trial_at(header, {**bare.point, **payload})
        for check, trial in (("loop", bare), ("loop with data", loaded)):
            cubin = compile_program(trial_program(trial), f"sm_{card.arch}")
            tries, catches, note = worker.call(
                "barrierlab.gpu.stress:timing_loop", trial, cubin, LOOP_RUNS
            )
            if note in ("hung", "failed"):
                worker.stop()
            rows.append(row(check, tries, catches, note))
    return rows


def survey(paths: Sequence[Path]) -> Iterator[Row]:
    """For each header and check: the tries made, those that caught it, and what was seen."""
    card = require_gpu()
    headers = [header for header in find(paths) if header.min_arch <= card.arch]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for rows in pool.map(lambda header: _rows(header, card), headers):
            yield from rows
