"""Which check catches which broken barrier, beside how often a timing loop does."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from ..checking.cpu import check_on_cpu
from ..checking.gpu import check_on_gpu, injected_programs, trials_on
from ..checking.scenarios import describe_case, examples_of, trials_of
from ..checking.stress import preload, timing_loop
from ..checking.verdict import Verdict
from ..run.compiler import build
from ..run.hardware import require_gpu
from ..run.programs import trial_program
from ..run.worker import GPU_WORKER, Worker
from ..spec.card import Card
from ..spec.catalogue import Header, find
from ..spec.paths import ROOT
from ..spec.plan import Trial, trial_at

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


class _SpareWorkers:
    """Workers that take the card in turn. Each hang ends one, so the next has started already."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_SPARE_WORKERS)
        self._next = deque(self._pool.submit(self._start) for _ in range(_SPARE_WORKERS))

    @staticmethod
    def _start() -> Worker:
        worker = Worker(uses_gpu=True)
        worker.call(preload)  # imports, but makes no context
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


def measure(paths: Sequence[Path]) -> Iterator[Row]:
    """For each header and check: the tries made, those that caught it, and what was seen.

    The loop with data is run only where the plain loop did not hang or crash.
    """
    card = require_gpu()
    GPU_WORKER.stop()  # the spare workers take its place, and a card may admit one process only
    headers = [
        header
        for header in find(paths)
        if card.backend in header.backends and header.min_arch <= card.arch
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool, closing(_SpareWorkers()) as spares:
        checks = pool.map(lambda header: check_on_cpu(header, 0, _SCHEDULES), headers)
        # All is compiled at once, so that the card need not wait for it.
        build(card, *(p for h in headers for _, p in injected_programs(trials_on(h, card), card)))
        found = [(h, v, _loops(h, v, card)) for h, v in zip(headers, checks, strict=True)]
        build(card, *(trial_program(t) for *_, loops in found for t in loops.values()))
        for header, on_cpu, loops in found:
            on_gpu = check_on_gpu(header, card, 0, spares.worker)
            if on_gpu.kind in ("hang", "crash"):
                spares.replace()
            outcomes: dict[str, tuple[int, int, str]] = {
                v.checker: (1, int(v.status == "violation"), v.kind) for v in (on_cpu, on_gpu)
            }
            for check, trial in loops.items():
                (binary,) = build(card, trial_program(trial))
                outcomes[check] = spares.worker.call(timing_loop, trial, binary, LOOP_RUNS)
                if outcomes[check][2] in ("hung", "failed"):
                    spares.replace()
                    break
            for check, (tries, catches, note) in outcomes.items():
                figures = {"tries": tries, "catches": catches, "note": note}
                yield {"barrier": header.name, "check": check, **figures}
