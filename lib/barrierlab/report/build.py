"""`barrierlab report`: measure or replay every study, then make the site."""

import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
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
from . import ahead, readme, recorded, site
from .advice import Advice
from .notebooks import Key, Notebook, execute, is_exclusive, studies_in, uses_checker
from .publish import publish, require_site_or_empty
from .replay import replay

_BYTES_PER_STUDY = 2 << 30  # of the card's memory, with room to spare
_CORES_PER_STUDY = {"full": 3, "quick": 1}


def build(options: Namespace) -> int:
    studies = studies_in(options.notebooks)
    only = [str(name) for name in as_list(options.only or studies)]
    if unknown := [name for name in only if name not in studies]:
        raise LabError(f"unknown study {unknown[0]!r}; choose from: {', '.join(studies)}")
    studies = {name: path for name, path in studies.items() if name in only}
    folder = options.site.expanduser().resolve()
    require_site_or_empty(folder)
    card, why = card_for(options.mode)
    at_once = _studies_at_once(options.preset) if card else 0
    GPU_WORKER.close()  # each notebook has its own, and should have the GPU to itself
    results = (
        (options.results or (store.MEASURED if card else store.RECORDED)).expanduser().resolve()
    )

    with ahead.building(studies.values(), card, options.preset):
        if card:
            live, run = store.slug(card.name), options.run or store.new_run_name()
            print(f"Measuring on {card.name}, into {results / live / run}", flush=True)
            given = {"preset": options.preset, "results": str(results), "run": run}
            executed = _measured(live, studies, {"mode": "measure", **given}, at_once)
            tables = {live: {path.stem: path for path in store.tables_under(results / live / run)}}
            newest = store.newest_by_card(store.tables_under(results))
            tables |= {device: found for device, found in newest.items() if device != live}
        else:
            print(f"Replaying the results recorded in {results}{why}", flush=True)
            live, executed = "", {}
            tables = store.newest_by_card(store.tables_under(results, run=options.run))
        if not any(tables.values()):
            of_run = f" of the run {options.run}" if options.run else ""
            raise LabError(f"{results} has no results{of_run}")

        paths = {(device, s): path for device, found in tables.items() for s, path in found.items()}
        with _replaying(paths, studies, executed) as (judged, replayed):
            cards = [
                site.CardReport(
                    device,
                    device == live,
                    found,
                    Advice(card, {s: judged[device, s] for s in found}),
                )
                for device, found in tables.items()
                if (card := _card_of(found))
            ]
            if not cards:
                raise LabError(
                    f"no table in {results} has a .json beside it that describes its card"
                )
            draft = site.Draft(cards, studies)
    files, stale = draft.finish(executed | replayed)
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
    order = sorted(studies, key=lambda study: _longest_first(studies[study]))
    is_full = parameters["preset"] == "full"
    alone = [(device, study) for study in order if is_full and is_exclusive(studies[study])]
    with tempfile.NamedTemporaryFile() as turns:
        jobs = {(device, s): partial(execute, studies[s], parameters, turns.name) for s in order}
        with _running(jobs, at_once, alone) as executed:
            pass
    return executed


def _longest_first(notebook: Path) -> tuple[bool, int]:
    """So that none ends alone. Checks take longest, and otherwise a notebook's size tells."""
    return not uses_checker(notebook), -notebook.stat().st_size


def _studies_at_once(preset: str) -> int:
    by_cores = len(os.sched_getaffinity(0)) // _CORES_PER_STUDY[preset]
    return max(1, min(by_cores, int(GPU_WORKER.call(_room_for_studies))))


def _room_for_studies() -> int:
    device = gpu().device
    admits_other_processes = device.attributes["ComputeMode"] == 0
    free_bytes, _ = device.mem_info
    return int(free_bytes // _BYTES_PER_STUDY) if admits_other_processes else 1


def _card_of(tables: Mapping[str, Path]) -> Card | None:
    """The card of the newest table that describes one. A CSV that came alone does not."""
    described = [(store.read_metadata(path), path) for path in tables.values()]
    described = [each for each in described if "card" in each[0]]
    newest = max(described, key=lambda each: str(each[0].get("date", "")), default=None)
    return store.card_of(*newest) if newest else None


@contextmanager
def _replaying(
    paths: Mapping[Key, Path], studies: Mapping[str, Path], executed: Collection[Key]
) -> Iterator[tuple[dict[Key, pd.DataFrame], dict[Key, Notebook]]]:
    """Each table with every study's violations marked, and the notebooks `_running` on those."""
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
        order = sorted(jobs, key=lambda key: _longest_first(studies[key[1]]))
        with _running({key: jobs[key] for key in order}, len(os.sched_getaffinity(0))) as replayed:
            yield judged, replayed


@contextmanager
def _running(
    jobs: Mapping[Key, Callable[[], Notebook]], at_once: int, alone: Collection[Key] = ()
) -> Iterator[dict[Key, Notebook]]:
    """Runs the jobs beside the block, and has filled in their notebooks when it ends.

    Every job runs even if one fails, so that no other study's measurements are lost.
    """

    def timed(key: Key) -> Notebook:
        start, notebook = time.monotonic(), jobs[key]()
        print(f"{key[1]}, {key[0]}: {time.monotonic() - start:.1f} s", flush=True)
        return notebook

    pool, notebooks = ThreadPoolExecutor(at_once), dict[Key, Notebook]()
    try:
        futures = {key: pool.submit(timed, key) for key in jobs if key not in alone}
        yield notebooks
        for key in alone:
            wait(futures.values())
            futures[key] = pool.submit(timed, key)
        failures = [str(error) for job in futures.values() if (error := job.exception())]
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise LabError("\n".join([*failures, "The site was left as it was."]))
    notebooks |= {key: future.result() for key, future in futures.items()}
