"""Each contender in the harness, beside the same barrier in a plain loop of plain_loops/.

    python benchmarks/harness_overhead.py [barrier or pattern ...]

The two take turns on the same addresses. They share no kernel code and no clock: the plain loop is
timed by CUDA events, as the difference between a long run and a short one.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from barrierlab.experiments.events import timed
from barrierlab.run.compiler import build
from barrierlab.run.gpu import gpu
from barrierlab.run.programs import Program, library_options, program_of, task_program
from barrierlab.run.runner import Chain, memory, runner_for
from barrierlab.run.sampling import Contender, Entry, Row, compare_on_gpu
from barrierlab.run.traffic import held
from barrierlab.spec.card import Card
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import Unsupported, Violation
from barrierlab.spec.families import Point
from barrierlab.spec.families.onchip import with_arguments
from barrierlab.spec.plan import Task, task_at

PLAIN_LOOPS = Path(__file__).resolve().with_name("plain_loops")
SIZES = (0, 1024, 4096, 16384)
AXES = ["barrier", "participants", "payload_bytes", "work_ns", "rounds_per_launch"]
LIMIT = 1.1


def points(card: Card) -> dict[str, list[Point]]:
    """For each family, where it is compared."""

    def sizes(participants: int) -> list[Point]:
        return [{"participants": participants, "payload_bytes": size} for size in SIZES]

    grid, whole_tiles = sizes(card.sm_count), sizes(card.sm_count // 4 * 4)
    # For an all-gather, the sizes are those of the whole vector of 128 slices.
    slices = min(card.sm_count, 128)
    vectors: list[Point] = [{"participants": slices, "payload_bytes": n // 128} for n in SIZES[1:]]
    return {
        "grid": [*grid, {**grid[0], "work_ns": 500}, {**grid[1], "rounds_per_launch": 3}],
        "launch": grid,
        "exchange": grid[1:],
        "allgather": vectors,
        "launch_allgather": vectors,
        "dependency": [*whole_tiles, {**whole_tiles[1], "rounds_per_launch": 1}],
        "last_block": whole_tiles,
        "team": sizes(8),
        # Here a payload is per thread: the sizes are those of the whole block, and then 1 KiB each.
        "block": [
            *({"participants": 256, "payload_bytes": size // 256} for size in SIZES),
            {"participants": 64, "payload_bytes": 1024},
            {"participants": 256, "work_ns": 100},
        ],
        "handoff": sizes(4),
        "pipeline": sizes(4),
        "cluster": [*sizes(8), {"participants": 8, "work_ns": 100}],
    }


def plain_type(task: Task) -> str:
    """The barrier's C++ type, as a user would name it."""
    header, point = task.header, task.point
    match header.family.name:
        case "team":
            return with_arguments(header.type, "bl::transport::Blocks")
        case "handoff":
            ids = with_arguments("bl::UserIds", *range(point["participants"]))
            return with_arguments(header.type, ids)
        case "pipeline":
            return with_arguments(header.instance(point), point["stages"], point["payload_bytes"])
    return header.instance(point)


def plain_program(task: Task, card: Card) -> Program:
    header, point = task.header, task.point
    body = (
        f"using Subject = {plain_type(task)};\n"
        f"constexpr int bytes = {point['payload_bytes']}, threads = {point['threads']};\n"
        f"constexpr int count = {point['participants']};\n"
        f"constexpr unsigned work_cycles = {point.get('work_ns', 0) * card.clock_mhz // 1000};\n"
        f'#include "{PLAIN_LOOPS / header.family.name}.cuh"\n'
    )
    options = [*header.options, *library_options(header.needs)]
    return program_of("transport/blocks.cuh", header.path, body=body, options=options)


class PlainLoop(Contender):
    """Borrows the harness's memory, so that neither has better addresses than the other."""

    def __init__(self, task: Task, harness: Path, plain: Path) -> None:
        self._task, self._twin = task, runner_for(task, harness, 0)
        self._function = gpu().load(plain).function("plain")
        self._function.resident_blocks(self._twin.shape)
        self._is_chain = isinstance(self._twin, Chain)
        self._count = 32

    def prepare(self) -> None:
        pilot_ns = max(self.sample(0), 10)
        if not self._is_chain:
            self._count = 32 * int(1 + 200_000 / pilot_ns / 32)

    def _launch(self, count: int) -> None:
        """So many rounds, or so many launches of a chain."""
        twin, own = self._twin, memory(0)
        numbers: Sequence[int] = [count]
        if self._task.is_whole_launch:
            numbers = [twin.point["rounds_per_launch"]] * count
        elif self._is_chain:
            numbers = range(count)
        state, errors = np.uint64(twin.state()), np.uint64(own.fault)
        for number in numbers:
            arguments = [state, own.payload, np.uint32(number), errors]
            self._function.launch(twin.shape, arguments, gpu().stream(), twin.launch_mode)

    def _total_ns(self, count: int, placement: int) -> float:
        on = gpu().stream()
        self._twin.reset(placement)
        queue: Callable[[], None] = partial(self._launch, count)
        if self._is_chain and self._twin.launch_mode != "stream":
            queue = gpu().capture(on, queue)
        with held([on]):
            elapsed_ns = timed(on, queue)
        total_ns = elapsed_ns()
        if gpu().read(memory(0).fault, "u4")[0]:
            raise Violation("stale data: the plain loop read other data than was written")
        return total_ns

    def sample(self, turn: int) -> float:
        place = self._twin.placements[turn]
        short, long = (self._total_ns(times * self._count, place) for times in (1, 3))
        return (long - short) / (2 * self._count)


def tasks_of(selection: Sequence[str], card: Card) -> list[Task]:
    runnable = []
    for header in find(selection):
        for point in points(card).get(header.family.name, []):
            try:
                task = task_at(header, point)
                task.shape(card)
                library_options(header.needs)
                runnable.append(task)
            except Unsupported:
                continue
    return runnable


def compile_both(tasks: Sequence[Task], card: Card) -> list[tuple[Task, Path, Path]]:
    programs = [task_program(task, card=card) for task in tasks]
    binaries = build(card, *programs, *(plain_program(task, card) for task in tasks))
    return list(zip(tasks, binaries[: len(tasks)], binaries[len(tasks) :], strict=True))


def measure(compiled: Sequence[tuple[Task, Path, Path]]) -> Iterator[Row]:
    for task, harness, plain in compiled:
        entries: list[Entry] = [
            ({"loop": "harness_ns"}, partial(runner_for, task, harness, 0)),
            ({"loop": "plain_ns"}, partial(PlainLoop, task, harness, plain)),
        ]
        row = {"barrier": task.header.name} | {a: task.point.get(a, "") for a in AXES[1:]}
        # In this process, since a worker could not import a script's classes.
        for outcome in compare_on_gpu(entries, lambda sample, entries: sample(entries)):
            row[outcome["loop"]] = outcome.get("median_ns", np.nan)
            if outcome["status"] != "ok":
                print(row, outcome["reason"], file=sys.stderr)
        yield row


def report(rows: Sequence[Row]) -> None:
    table = pd.DataFrame(rows)
    table["ratio"] = table["harness_ns"] / table["plain_ns"]
    print(table.round({"harness_ns": 1, "plain_ns": 1, "ratio": 3}).to_string(index=False))
    by_family = table.groupby(table["barrier"].str.partition("/")[0])["ratio"]
    print(f"\n{by_family.agg(['count', 'min', 'median', 'max']).round(2)}")
    within = table["ratio"].between(1 / LIMIT, LIMIT).sum()
    print(f"\n{within} of {len(table)} points are within 10% on {gpu().card.name}.")


if __name__ == "__main__":
    chosen = tasks_of(sys.argv[1:] or ["*"], gpu().card)
    report(list(measure(compile_both(chosen, gpu().card))))
