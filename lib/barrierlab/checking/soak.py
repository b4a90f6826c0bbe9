"""Many rounds of each barrier under injected delays: `python -m barrierlab.checking.soak`."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..run import compiler
from ..run.hardware import require_gpu
from ..run.worker import GPU_WORKER
from ..spec.card import Card
from ..spec.catalogue import Header, find
from ..spec.errors import LabError, Unsupported
from ..spec.plan import Task, task_at
from .gpu import injected_program
from .scenarios import Finding, describe_case, examples_of
from .stress import soak


def _task(header: Header, card: Card) -> Task:
    """Small blocks on every SM, so that many barriers fit at once; on chip, the first example."""
    point = dict(examples_of(header)[0])
    if card.sm_count in header.family.default_participants(card):
        point |= {"participants": min(card.sm_count, header.participants[-1]), "threads": 64}
    return task_at(header, point)


def build(
    headers: Sequence[Header], card: Card
) -> tuple[list[tuple[Task, Path]], dict[str, LabError]]:
    """The tasks that can run, each with its cubin, and the error of every other header."""
    programs, entries, errors = [], [], {}
    for task in (_task(header, card) for header in headers):
        try:
            programs.append((task, injected_program(task, card)))
        except LabError as error:
            errors[task.header.name] = error
    with suppress(LabError):  # fills the cache; the loop below finds whose error it was
        compiler.build(card, *(program for _, program in programs))
    for task, program in programs:
        try:
            entries.append((task, compiler.build(card, program)[0]))
        except LabError as error:
            errors[task.header.name] = error
    return entries, errors


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("barriers", nargs="*", default=["*"])
    parser.add_argument("--rounds", type=int, default=1_000_000)
    parser.add_argument("--at-once", type=int, default=10, help="barriers that share the card")
    args = parser.parse_args()
    entries, errors = build(find(args.barriers), require_gpu())
    for name, error in errors.items():
        print(f"{name}: not run: {error}")
    failures = sum(not isinstance(error, Unsupported) for error in errors.values())
    entries.sort(key=lambda entry: entry[0].header.family.name != "team")  # the slowest first
    for index, rounds, seconds, trouble in GPU_WORKER.iterate(
        soak, entries, args.rounds, args.at_once, silence_s=3600
    ):
        task = entries[index][0]
        told = f"not run: {trouble}" if trouble else "no violation"
        if isinstance(trouble, Finding):
            told, failures = f"VIOLATION: {trouble.kind}: {trouble.message}", failures + 1
        case = f"{rounds} rounds in {seconds:.1f} s with {describe_case(task)}"
        print(f"{task.header.name}: {told}; {case}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(str(error))
