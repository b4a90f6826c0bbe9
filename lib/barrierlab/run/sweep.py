"""`sweep`: plan, compile, check, time, and return the table."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
from tqdm.auto import tqdm

from .. import run
from ..results.schema import tabulate
from ..spec.axes import one_number
from ..spec.card import Card
from ..spec.catalogue import Selection, find
from ..spec.errors import Unsupported
from ..spec.plan import Trial, parse_axes, plan
from ..spec.sources import Options
from .chain import runner_for
from .compiler import build
from .hardware import describe_run, require_gpu
from .programs import trial_program
from .sampling import Entry, Row, compare_on_gpu
from .worker import GPU_WORKER

# Trials that agree on these take turns, whatever their family or tunables.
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
    trials = plan(headers, values, card)
    rows: list[Row] = []
    try:
        rows.extend(measure(trials, card, seed))
    except KeyboardInterrupt:
        warnings.warn(f"interrupted: returning the {len(rows)} finished points", stacklevel=2)
    table = tabulate(rows)
    table.attrs["metadata"] = describe_run(card, seed) | describe_peers(trials)
    return table


def describe_peers(trials: Sequence[Trial]) -> dict[str, str]:
    """How any teams among the trials were connected, for the metadata."""
    used = {_PEERS[trial.point["transport"]] for trial in trials if "transport" in trial.point}
    return {"peers": "; ".join(sorted(used))} if used else {}


def _launcher(trial: Trial) -> run.Launcher:
    if ranks := trial.header.family.ranks(trial.point):
        return run.launch_ranks(trial.point["transport"], ranks)
    return run.Launcher(GPU_WORKER.stream, runner_for)


def measure(trials: Sequence[Trial], card: Card, seed: int) -> Iterator[Row]:
    """The trials' rows. All is compiled first, so that an error in a header comes at once."""
    seed = one_number("seed", seed, range(2**32))
    headers = {trial.header.name: trial.header for trial in trials}
    hashes = {name: header.source_hash(card.backend) for name, header in headers.items()}
    runnable, skipped = [], []
    for trial in trials:
        name = trial.header.name
        row = {"barrier": name, "device": card.name, **trial.point, "reason": "", "note": ""}
        row |= {"orders": trial.header.orders, "source_hash": hashes[name]}
        try:
            trial.shape(card)
            runnable.append((trial, row, _launcher(trial), trial_program(trial, card=card)))
        except Unsupported as error:
            skipped.append(row | {"status": "skipped", "reason": str(error)})
    binaries = build(card, *(program for *_, program in runnable))
    groups: dict[tuple[run.Launcher, object], list[Entry]] = defaultdict(list)
    for (trial, row, launcher, _), binary in zip(runnable, binaries, strict=True):
        conditions = *(row[name] for name in _CONDITIONS), row.get("grids", 1)
        groups[launcher, conditions].append((row, partial(launcher.runner, trial, binary, seed)))
    yield from skipped
    timed = (row for (by, _), each in groups.items() for row in compare_on_gpu(each, by.stream))
    yield from tqdm(timed, total=len(runnable), unit="point", delay=2, leave=False)
