"""`sweep`: plan, compile, check, time, and return the table."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from .. import run
from ..results.schema import tabulate
from ..spec.axes import one_number
from ..spec.card import Card
from ..spec.catalogue import Selection, find
from ..spec.errors import Unsupported
from ..spec.plan import Task, parse_axes, plan
from ..spec.sources import Options
from .compiler import build
from .hardware import describe_run, require_gpu
from .programs import task_program
from .runner import runner_for
from .sampling import Entry, Row, compare_on_gpu
from .worker import GPU_WORKER

# Tasks that agree on these take turns, whatever their family or tunables.
_CONDITIONS = ("participants", "threads", "payload_bytes", "skew_ns", "traffic")
_PEERS = {
    "blocks": "blocks of one GPU: protocol cost with no interconnect",
    "ipc": "one process per GPU, over CUDA IPC",
    "nvshmem": "one process per GPU, over NVSHMEM",
}


def sweep(
    barriers: Selection, *, seed: int = 0, options: Options = (), **axes: object
) -> pd.DataFrame:
    """Checks and times each barrier at every combination of the axes: one row per point.

    `options` are the compiler's, such as -I and -D. A point that cannot run, fails its check or
    hangs gets a row that says so. An interrupted sweep returns its finished points, and warns.
    """
    headers = find(barriers, options)
    values, card = parse_axes(headers, axes), require_gpu()
    tasks = plan(headers, values, card)
    rows: list[Row] = []
    try:
        rows.extend(measure(tasks, card, seed))
    except KeyboardInterrupt:
        warnings.warn(f"interrupted: returning the {len(rows)} finished points", stacklevel=2)
    table = tabulate(rows)
    table.attrs["metadata"] = describe_run(card, seed) | describe_peers(tasks)
    return table


def describe_peers(tasks: Sequence[Task]) -> dict[str, str]:
    """How any teams among the tasks were connected, for the metadata."""
    used = {_PEERS[task.point["transport"]] for task in tasks if "transport" in task.point}
    return {"peers": "; ".join(sorted(used))} if used else {}


def measure(tasks: Sequence[Task], card: Card, seed: int) -> Iterator[Row]:
    """The tasks' rows. All is compiled first, so that an error in a header comes at once."""
    seed = one_number("seed", seed, range(2**32))
    headers = {task.header.name: task.header for task in tasks}
    hashes = {name: header.source_hash(card.backend) for name, header in headers.items()}
    runnable, skipped = [], []
    for task in tasks:
        name = task.header.name
        row = {"barrier": name, "device": card.name, **task.point, "reason": "", "note": ""}
        row |= {"orders": task.header.orders, "source_hash": hashes[name]}
        try:
            task.shape(card)
            is_here = task.point.get("transport", "blocks") == "blocks"
            launcher = (GPU_WORKER.iterate, runner_for) if is_here else run.launch_ranks(task)
            runnable.append((task, row, launcher, task_program(task, card=card)))
        except Unsupported as error:
            skipped.append(row | {"status": "skipped", "reason": str(error)})
    binaries = build(card, *(program for *_, program in runnable))
    groups: dict[tuple[Any, object], list[Entry]] = defaultdict(list)
    for (task, row, (iterate, runner), _), binary in zip(runnable, binaries, strict=True):
        conditions = *(row[name] for name in _CONDITIONS), row.get("grids", 1)
        groups[iterate, conditions].append((row, partial(runner, task, binary, seed)))
    yield from skipped
    timed = (row for (iterate, _), each in groups.items() for row in compare_on_gpu(each, iterate))
    yield from tqdm(timed, total=len(runnable), unit="point", delay=2, leave=False)
