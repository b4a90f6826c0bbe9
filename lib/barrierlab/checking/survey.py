"""Which check catches which broken barrier, beside how often a timing loop does."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from ..card import Card
from ..catalogue import Header, find
from ..compiler import compile_all, compile_program, trial_program
from ..hardware import require_gpu
from ..paths import ROOT
from ..plan import Trial, trial_at
from ..worker import WORKER, Worker
from .cpu import check_on_cpu
from .gpu import check_on_gpu, injected_programs, trials_on
from .scenarios import describe_case, examples_of, trials_of
from .verdict import Verdict

BROKEN = ROOT / "tests" / "broken"
LOOP_RUNS = 20
_SCHEDULES = 200
_SPARE_WORKERS = 3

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


def _loops(header: Header, found: Verdict, card: Card) -> dict[str, Trial]:
    bare = _loop_trial(header, found, card)
    payload = {"payload_bytes": bare.point["payload_bytes"] or 4 * bare.point["threads"]}
    return {"loop": bare, "loop with data": trial_at(header, {**bare.point, **payload})}


class _Relay:
    """Workers that take the card in turn. Each hang ends one, so the next has started already."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_SPARE_WORKERS)
        self._next = deque(self._pool.submit(self._start) for _ in range(_SPARE_WORKERS))

    @staticmethod
    def _start() -> Worker:
        worker = Worker()
        worker.call("barrierlab.gpu.stress:expect_hangs")  # imports, but makes no context
        return worker

    @property
    def worker(self) -> Worker:
        return self._next[0].result()

    def replace(self) -> None:
        self._next.popleft().result().stop()
        self._next.append(self._pool.submit(self._start))

    def close(self) -> None:
        for job in self._next:
            job.result().stop()


def survey(paths: Sequence[Path]) -> Iterator[Row]:
    """For each header and check: the tries made, those that caught it, and what was seen.

    The loop with data is run only where the plain loop did not hang or crash.
    """
    card = require_gpu()
    WORKER.stop()  # the relay's take its place, and a card may admit one process only
    headers = [header for header in find(paths) if header.min_arch <= card.arch]
    arch = f"sm_{card.arch}"
    with ThreadPoolExecutor(os.cpu_count()) as pool, closing(_Relay()) as relay:
        checks = pool.map(lambda header: check_on_cpu(header, 0, _SCHEDULES), headers)
        # All is compiled at once, so that the card need not wait for it.
        compile_all(
            [p for h in headers for _, p in injected_programs(trials_on(h, card), card)], arch
        )
        found = [(h, v, _loops(h, v, card)) for h, v in zip(headers, checks, strict=True)]
        compile_all([trial_program(t) for *_, loops in found for t in loops.values()], arch)
        for header, on_cpu, loops in found:
            on_gpu = check_on_gpu(header, card, 0, relay.worker)
            if on_gpu.kind in ("hang", "crash"):
                relay.replace()
            outcomes: dict[str, tuple[int, int, str]] = {
                v.checker: (1, int(v.status == "violation"), v.kind) for v in (on_cpu, on_gpu)
            }
            for check, trial in loops.items():
                cubin = compile_program(trial_program(trial), arch)
                outcomes[check] = relay.worker.call(
                    "barrierlab.gpu.stress:timing_loop", trial, cubin, LOOP_RUNS
                )
                if outcomes[check][2] in ("hung", "failed"):
                    relay.replace()
                    break
            for check, (tries, catches, note) in outcomes.items():
                figures = {"tries": tries, "catches": catches, "note": note}
                yield {"barrier": header.name, "check": check, **figures}
