"""`barrierlab report`: measure or replay every study, then make the site."""

import os
import tempfile
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..results import store
from ..run.gpu import gpu
from ..run.worker import GPU_WORKER
from ..spec.axes import as_list
from ..spec.errors import LabError
from ..spec.paths import replace_file
from ..study import card_for
from . import site
from .headline import Headline
from .notebooks import Notebook, execute, studies_in

# By device and study: the notebook, and its parameters.
Jobs = dict[tuple[str, str], tuple[Path, dict[str, object]]]
_MOST_CONTEXTS = 5  # each takes up to a gigabyte of the card's memory


def build(options: Namespace) -> int:
    studies = studies_in(options.notebooks)
    only = [str(name) for name in as_list(options.only or studies)]
    if unknown := [name for name in only if name not in studies]:
        raise LabError(f"unknown study {unknown[0]!r}; choose from: {', '.join(studies)}")
    studies = {name: path for name, path in studies.items() if name in only}
    folder = options.site.expanduser().resolve()
    site.require_replaceable(folder)
    card, why = card_for(options.mode)
    at_once = _studies_at_once(options.preset) if card else 0
    GPU_WORKER.stop()  # each notebook has its own, and should have the GPU to itself
    results = (
        (options.results or (store.MEASURED if card else store.RECORDED)).expanduser().resolve()
    )

    for kept in (results, options.notebooks.resolve()):
        if kept.is_relative_to(folder):
            raise LabError(f"{kept} would be lost, since it lies inside the site: move one of them")

    live, executed = store.slug(card.name) if card else "", {}
    if card:
        run = options.run or store.new_run_name()
        print(f"Measuring on {card.name}, into {results / live / run}", flush=True)
        given = {"mode": "measure", "preset": options.preset, "results": str(results), "run": run}
        executed = _run({(live, study): (path, given) for study, path in studies.items()}, at_once)
        tables = {live: {path.stem: path for path in store.tables_under(results / live / run)}}
        tables |= {d: t for d, t in store.newest_tables(results).items() if d != live}
    else:
        print(f"Replaying the results recorded in {results}{why}", flush=True)
        tables = store.newest_tables(results, options.run)
    if not any(tables.values()):
        raise LabError(
            f"{results} has no results" + f" of the run {options.run}" * bool(options.run)
        )

    replays: Jobs = {
        (device, study): (studies[study], _replay_parameters(found[study]))
        for device, found in tables.items()
        for study in studies
        if study in found and device != live
    }
    executed |= _run(replays, min(os.cpu_count() or 1, 8))
    cards = [
        site.CardReport(
            device,
            device == live,
            found,
            {study: executed[device, study] for study in studies if study in found},
        )
        for device, found in tables.items()
    ]
    files, stale = site.render(cards)
    missing = [study for study in studies if study not in cards[0].tables]
    faults = [
        f"{what}: {', '.join(sorted(names))}"
        for what, names in (("stale rows", stale), ("studies with no results", missing))
        if names
    ]
    if faults and options.strict:
        raise LabError(f"not fit to publish; measure again on a GPU. {'; '.join(faults)}")
    if options.readme:
        text = Headline(cards[0].tables).into_readme(options.readme)
        replace_file(options.readme, text.encode())
    site.publish(files, folder)
    print(*(f"Warning: {fault}" for fault in faults), f"Open {folder / 'index.html'}", sep="\n")
    return 0


def _studies_at_once(preset: str) -> int:
    """A full run leaves each study alone on the machine. A quick one is mostly starting and
    compiling, so its studies do that side by side, and take turns on the card.
    """
    if preset != "quick" or not GPU_WORKER.call(_admits_other_processes):
        return 1
    return max(1, min((os.cpu_count() or 1) // 3, _MOST_CONTEXTS))


def _admits_other_processes() -> bool:
    return bool(gpu().device.attributes["ComputeMode"] == 0)


def _replay_parameters(table: Path) -> dict[str, object]:
    """A run is replayed with the parameters that it was measured with."""
    measured_with = store.read_metadata(table).get("parameters", {})
    return {**measured_with, "mode": "replay", "results": str(table.parent)}


def _run(jobs: Jobs, at_once: int) -> dict[tuple[str, str], Notebook]:
    """Runs every job even if one fails, so that no other study's measurements are lost."""
    pool = ThreadPoolExecutor(at_once)
    with tempfile.NamedTemporaryFile() as turns:
        try:
            futures = {key: pool.submit(execute, *job, turns.name) for key, job in jobs.items()}
            failures = [str(error) for job in futures.values() if (error := job.exception())]
        finally:
            pool.shutdown(cancel_futures=True)
    if failures:
        raise LabError("\n".join([*failures, "The site was left as it was."]))
    return {key: future.result() for key, future in futures.items()}
