"""`barrierlab report`: measure or replay every study, then make the site."""

import math
import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

import pandas as pd

from ..results import store
from ..run.gpu import gpu
from ..run.worker import GPU_WORKER
from ..spec.axes import as_list
from ..spec.card import Card
from ..spec.errors import LabError
from ..study import card_for
from . import readme, recorded, site
from .advice import Advice
from .notebooks import Notebook, execute, metadata_of, studies_in
from .publish import publish, require_site_or_empty
from .replay import replay

# A device and a study.
Key = tuple[str, str]
_MOST_CONTEXTS = 5  # each takes up to a gigabyte of the card's memory


def build(options: Namespace) -> int:
    studies = studies_in(options.notebooks)
    only = [str(name) for name in as_list(options.only or studies)]
    if unknown := [name for name in only if name not in studies]:
        raise LabError(f"unknown study {unknown[0]!r}; choose from: {', '.join(studies)}")
    studies = {name: path for name, path in studies.items() if name in only}
    folder = options.site.expanduser().resolve()
    require_site_or_empty(folder)
    card, why = card_for(options.mode)
    at_once = _studies_at_once() if card else 0
    GPU_WORKER.close()  # each notebook has its own, and should have the GPU to itself
    results = (
        (options.results or (store.MEASURED if card else store.RECORDED)).expanduser().resolve()
    )

    live, executed = store.slug(card.name) if card else "", {}
    if card:
        run = options.run or store.new_run_name()
        print(f"Measuring on {card.name}, into {results / live / run}", flush=True)
        given = {"mode": "measure", "preset": options.preset, "results": str(results), "run": run}
        executed = _measured(live, studies, given, at_once)
        tables = {live: {path.stem: path for path in store.tables_under(results / live / run)}}
        newest = store.newest_by_card(store.tables_under(results))
        tables |= {device: found for device, found in newest.items() if device != live}
    else:
        print(f"Replaying the results recorded in {results}{why}", flush=True)
        tables = store.newest_by_card(store.tables_under(results, run=options.run))
    if not any(tables.values()):
        of_run = f" of the run {options.run}" if options.run else ""
        raise LabError(f"{results} has no results{of_run}")

    paths = {(device, s): path for device, found in tables.items() for s, path in found.items()}
    judged, executed = _replayed(paths, studies, executed)
    cards = [
        site.CardReport(
            device,
            device == live,
            found,
            {study: executed[device, study] for study in studies if study in found},
            Advice(card, {study: judged[device, study] for study in found}),
        )
        for device, found in tables.items()
        if (card := _card_of(found))
    ]
    if not cards:
        raise LabError(f"no table in {results} has a .json beside it that describes its card")
    files, stale = site.render(cards, studies)
    missing = [study for study in studies if study not in cards[0].tables]
    faults = [
        f"{what}: {', '.join(sorted(names))}"
        for what, names in (("stale rows", stale), ("studies with no results", missing))
        if names
    ]
    if faults and options.strict:
        raise LabError(f"not fit to publish; measure again on a GPU. {'; '.join(faults)}")
    if options.readme:
        readme.rewrite(cards[0].advice, options.readme)
    publish(files, folder)
    print(*(f"Warning: {fault}" for fault in faults), f"Open {folder / 'index.html'}", sep="\n")
    return 0


def _measured(
    device: str, studies: Mapping[str, Path], parameters: Mapping[str, object], at_once: int
) -> dict[Key, Notebook]:
    """A study mostly compiles and draws, so several do that at once, and take turns on the card.

    In a full run, those that use the card out of turn come afterwards, one at a time.
    """
    # The longest start first. A study's recorded table tells roughly how long it is.
    sizes = {path.stem: path.stat().st_size for path in store.tables_under(store.RECORDED)}
    order = sorted(studies, key=lambda study: -sizes.get(study, math.inf))
    is_full = parameters["preset"] == "full"
    alone = [study for study in order if is_full and metadata_of(studies[study]).get("exclusive")]
    with tempfile.NamedTemporaryFile() as turns:
        jobs = {(device, s): partial(execute, studies[s], parameters, turns.name) for s in order}
        return _run(jobs, at_once, alone=[(device, study) for study in alone])


def _studies_at_once() -> int:
    if not GPU_WORKER.call(_admits_other_processes):
        return 1
    return max(1, min((os.cpu_count() or 1) // 3, _MOST_CONTEXTS))


def _admits_other_processes() -> bool:
    return bool(gpu().device.attributes["ComputeMode"] == 0)


def _card_of(tables: Mapping[str, Path]) -> Card | None:
    """The card of the newest table that describes one. A CSV that came alone does not."""
    described = [(store.read_metadata(path), path) for path in tables.values()]
    described = [each for each in described if "card" in each[0]]
    newest = max(described, key=lambda each: str(each[0].get("date", "")), default=None)
    return store.card_of(*newest) if newest else None


def _replayed(
    paths: Mapping[Key, Path], studies: Mapping[str, Path], executed: Mapping[Key, Notebook]
) -> tuple[dict[Key, pd.DataFrame], dict[Key, Notebook]]:
    """Each table with every study's violations marked, and each study's notebook run on that."""
    tables = {key: store.read(path) for key, path in paths.items()}
    judged = dict(zip(tables, recorded.with_violations_shared([*tables.values()]), strict=True))
    jobs = {}
    with tempfile.TemporaryDirectory() as scratch:
        for key, table in judged.items():
            path, has_failures = paths[key], table is not tables[key]
            # A notebook that measured drew its first figures before it could know of a failure.
            if key[1] not in studies or (key in executed and not has_failures):
                continue
            if has_failures:
                path = store.create(table, [Path(scratch, *path.parts[-3:])])
            measured_with = table.attrs["metadata"].get("parameters", {})
            parameters = {**measured_with, "mode": "replay", "results": str(path.parent)}
            jobs[key] = partial(replay, studies[key[1]], parameters)
        # Card by card, the longest notebooks start first, so that none ends alone on one core.
        order = sorted(jobs, key=lambda key: (key[0], -studies[key[1]].stat().st_size))
        cores = min(len(os.sched_getaffinity(0)), 8)
        return judged, {**executed, **_run({key: jobs[key] for key in order}, cores)}


def _run(
    jobs: Mapping[Key, Callable[[], Notebook]], at_once: int, alone: Collection[Key] = ()
) -> dict[Key, Notebook]:
    """Runs every job even if one fails, so that no other study's measurements are lost."""

    def timed(key: Key) -> Notebook:
        start, notebook = time.monotonic(), jobs[key]()
        print(f"{key[1]}, {key[0]}: {time.monotonic() - start:.1f} s", flush=True)
        return notebook

    pool = ThreadPoolExecutor(at_once)
    try:
        futures = {key: pool.submit(timed, key) for key in jobs if key not in alone}
        for key in alone:
            wait(futures.values())
            futures[key] = pool.submit(timed, key)
        failures = [str(error) for job in futures.values() if (error := job.exception())]
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise LabError("\n".join([*failures, "The site was left as it was."]))
    return {key: future.result() for key, future in futures.items()}
