"""The GPU checker: a barrier under injected delays, at awkward sizes and at the card's own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..run.compiler import build
from ..run.programs import Program, task_program
from ..run.worker import GPU_WORKER, Worker
from ..spec.card import Card
from ..spec.catalogue import Header
from ..spec.errors import KernelLost, Unsupported
from ..spec.families import Point
from ..spec.paths import include_dir
from ..spec.plan import Task
from .scenarios import describe_case, examples_of, runnable, tasks_of
from .stress import stress
from .verdict import Verdict, of_finding, of_pass, span

# A runner sizes the timing kernels too, which an injected build leaves out.
_NO_TIMING = "".join(
    f"BL_ENTRY(bl_{name}) {{}}\n" for name in ("time", "tail", "step", "clocked_step")
)


def tasks_on(header: Header, card: Card) -> list[Task]:
    """The examples, the family's usual sizes, one under load, an odd size and full occupancy."""
    family = header.family
    sizes = [n for n in family.default_participants(card) if n in header.participants]
    points: list[Point] = [{"participants": size} for size in sizes]
    for size in sizes[-1:]:
        points += [{"participants": size, "traffic": "dram_write"}]
        # A user's header may well use blockIdx.x alone, or keep one state in __device__ variables.
        if include_dir() in header.path.parents:
            extras = ({"grids": 2, "threads": 64}, {"dimensions": 3})
            points += [{"participants": size, **e} for e in extras if {*e} <= {*family.defaults}]
    if family.scope != "block":
        points += [
            {"participants": 2, "threads": 1024},
            {"participants": 2 * card.sm_count - 1, "threads": 3 * card.warp_size},
            {"participants": card.resident_blocks(256), "threads": 256},
        ]
    return tasks_of(header, [*examples_of(header), *points])


def injected_program(task: Task, card: Card) -> Program:
    """Unsupported if this card cannot run the task."""
    task.shape(card)
    program = task_program(task, ["-DBL_INJECT"], card)
    has_timing = not task.header.family.is_kernel_boundary
    return replace(program, text=program.text + _NO_TIMING) if has_timing else program


def injected_programs(tasks: Sequence[Task], card: Card) -> list[tuple[Task, Program]]:
    return runnable(tasks, lambda task: injected_program(task, card))


def build_injected(tasks: Sequence[Task], card: Card) -> list[tuple[Task, Path]]:
    kept, programs = zip(*injected_programs(tasks, card), strict=True)
    return list(zip(kept, build(card, *programs), strict=True))


def check_on_gpu(header: Header, card: Card, seed: int, worker: Worker = GPU_WORKER) -> Verdict:
    worker.start()
    try:
        entries = build_injected(tasks_on(header, card), card)
        outcome = worker.call(stress, entries, seed)
    except (Unsupported, KernelLost) as error:
        return Verdict(header.name, "gpu", "not checked", str(error))
    if outcome.worker_is_spoilt:
        worker.close()
    if outcome.finding is not None:
        case = describe_case(entries[outcome.case][0])
        return of_finding(header.name, "gpu", outcome.finding, case, card.target)
    if not outcome.rounds:
        return Verdict(header.name, "gpu", "not checked", outcome.refusal)
    verdict = of_pass(header, "gpu", f"{outcome.rounds} rounds", outcome.most_participants)
    notes = () if outcome.wrap_checked else ("counter wrap was not checked",)
    threads = span(task.point["threads"] for task, _ in entries)
    covered = f"type {header.type}, for {card.target}, on {card.name}; {threads} threads per block"
    return replace(verdict, covered=covered, notes=notes)
