"""Filling the cache with what the notebooks will need, while they start and wait for the card.

A study compiles one sweep at a time, which leaves most cores idle. This only saves time: a notebook
builds whatever is left, and reports whatever went wrong.
"""

import json
import multiprocessing
import os
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib.pyplot as plt
import pandas as pd

from ..checking.executor.library import library
from ..results.schema import FIGURES, tabulate
from ..run.compiler import build
from ..run.programs import Program, task_program
from ..spec.card import Card
from ..spec.catalogue import Selection, find
from ..spec.errors import Unsupported
from ..spec.plan import parse_axes, plan
from ..spec.sources import Options
from ..study import Study, selected
from .notebooks import metadata_of, uses_checker

_UNTIMED = dict.fromkeys(FIGURES, float("nan")) | {"status": "skipped", "reason": "a rehearsal"}


class _Rehearsal(Study):
    """Notes each sweep's programs. It skips every point, and so its notebook draws nothing."""

    def __init__(self, card: Card, preset: str) -> None:
        self.card, self.preset, self.measuring = card, preset, False
        self.metadata = {"peers": ""}
        self.programs: list[Program] = []

    def sweep(
        self, section: str, barriers: Selection, *, options: Options = (), **axes: object
    ) -> pd.DataFrame:
        headers = find(selected(barriers), options)
        tasks = plan(headers, parse_axes(headers, axes), self.card)
        for task in tasks:
            with suppress(Unsupported):
                self.programs.append(task_program(task, card=self.card))
        return tabulate({"barrier": task.header.name, **task.point, **_UNTIMED} for task in tasks)

    def table(self, section: str, *_: Any, **__: Any) -> pd.DataFrame:
        return tabulate([{"barrier": section, **_UNTIMED}])


def programs_of(notebook: Path, card: Card, preset: str) -> list[Program]:
    """What its sweeps compile, in their order, up to any cell that cannot do without times."""
    study, names = _Rehearsal(card, preset), dict[str, object]()
    with patch("barrierlab.Study", return_value=study), suppress(Exception):
        for cell in json.loads(notebook.read_bytes())["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
            if "parameters" in cell["metadata"].get("tags", ()):
                names |= {"mode": "replay", "preset": preset}
    return list(dict.fromkeys(study.programs))


@contextmanager
def building(notebooks: Collection[Path], card: Card | None, preset: str) -> Iterator[None]:
    """Builds the checker's executor, and the sweeps for a card, until the block ends."""
    with tempfile.TemporaryDirectory() as scratch:
        # A fork has the libraries loaded already.
        process = multiprocessing.get_context("fork").Process(
            target=_build, args=(notebooks, card, preset, scratch)
        )
        process.start()
        try:
            yield
        finally:
            process.kill()
            process.join()


def _build(notebooks: Collection[Path], card: Card | None, preset: str, scratch: str) -> None:
    os.chdir(scratch)
    os.environ.update(CUDA_VISIBLE_DEVICES="-1", HIP_VISIBLE_DEVICES="-1")  # it has no turn
    unheard = StringIO()
    with (
        redirect_stdout(unheard),
        redirect_stderr(unheard),
        suppress(BaseException),
        ThreadPoolExecutor() as pool,
    ):
        if any(map(uses_checker, notebooks)):
            pool.submit(library)
        if card:
            _build_sweeps(notebooks, card, preset)


def _build_sweeps(notebooks: Collection[Path], card: Card, preset: str) -> None:
    plt.switch_backend("agg")
    # A rehearsal runs a notebook's cells, which could write files, so the notebook must allow it.
    allowed = [each for each in notebooks if metadata_of(each).get("rehearse")]
    studies = [programs_of(each, card, preset) for each in allowed]
    # Each study gets its first programs first, and all get their last at the same time.
    placed = [(index / len(own), each) for own in studies for index, each in enumerate(own)]
    build(card, *(program for _, program in sorted(placed, key=lambda pair: pair[0])))
