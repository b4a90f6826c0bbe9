"""A stand-in for the card, under the real sweep engine, for where there is no GPU.

Its times are made up, and never leave a test's own folder.
"""

import pickle
import zlib
from contextlib import nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import barrierlab as bl
from barrierlab.experiments import turns
from barrierlab.run import compiler, gpu, hardware, runner, sampling
from barrierlab.run.gpu import common
from barrierlab.run.worker import GPU_WORKER
from barrierlab.spec.card import Card
from barrierlab.spec.errors import KernelLost, Unsupported

CARD = Card("Test Card", 90, 132, 1980, 2048, 32, 232448, 50 << 20, "0.0")
CARDS = {
    "hopper": CARD,
    "few_sms": replace(CARD, name="Small Card", sm_count=7),
    "turing": Card("Old Card", 75, 14, 1500, 1024, 16, 65536, 1 << 20, "0.0"),
    "amd": Card(
        "Wide Card", 0, 104, 1700, 2048, 32, 65536, 8 << 20, "HIP 0", "AMD", "hip", "gfx90a", 64
    ),
}


def made_up_ns(name, participants):
    return 400.123 + zlib.crc32(name.encode()) % 900 + participants


class FakeGpu:
    """Runs nothing. A binary's path is the name of its barrier, which decides its time.

    `fates` maps a barrier and a number of participants to "lies", "hangs" or an exception.
    """

    hang_s = 2.0

    def __init__(self, card, fates):
        self.card, self._fates, self._launches = card, fates, count()
        self._name, self._run = "", None

    def load(self, binary, afresh=False):
        def launch(shape, arguments, on, how="plain"):
            if arguments and getattr(arguments[0], "dtype", None) == runner.RUN:
                self._name, self._run = str(binary), arguments[0].copy()
                self._jitter = 1 + (next(self._launches) % 5 - 2) / 1000

        function = SimpleNamespace(
            handle=0,
            launch=launch,
            attribute=lambda name: 24,
            resident_blocks=lambda shape: self.card.resident_blocks(shape.threads),
        )
        return SimpleNamespace(function=lambda name: function, address=lambda name: 0)

    def _fate(self):
        return self._run is not None and self._fates.get(
            (self._name, int(self._run["participants"]))
        )

    def _ns(self):
        delay = (int(self._run["skew_cycles"]) + int(self._run["work_cycles"])) / self._ghz
        return (made_up_ns(self._name, int(self._run["participants"])) + delay) * self._jitter

    @property
    def _ghz(self):
        return self.card.clock_mhz / 1000

    def read(self, address, dtype, count=1):
        values = np.ones(count, dtype)
        if dtype is runner.FAULT:
            values["kind"] = 2 if self._fate() == "lies" else 0
        elif dtype is runner.SAMPLE:
            # The steps of a chain each have a Sample, and a launch of no rounds takes time too.
            ns = self._ns() * max(int(self._run["rounds"]), 1) * np.arange(1, count + 1)
            values["end_ns"], values["end_traffic"] = ns + 1, 100 * ns
            values["end_cycles"] = (ns * self._ghz + 1) % 2**32
        elif dtype == "u4" and self._run is not None:
            values = (np.arange(count) * self._ns() * self._ghz).astype("u8").astype("u4")
        return values

    def wait(self, on, seconds=0, where=str):
        if (fate := self._fate()) and fate != "lies":
            self._run = None
            raise KernelLost("hung", "no end") if fate == "hangs" else fate

    def capture(self, on, queue):
        if self.card.backend == "hip":
            raise Unsupported("needs a graph")
        return queue

    def allocate(self, size):
        return SimpleNamespace(ptr=1 << 40, mem=SimpleNamespace(size=size))

    def stream(self, role=0):
        return nullcontext()

    def _nothing(self, *arguments):
        pass

    zero = write = copy = prefer_shared_memory = _nothing


class FakeExperiment(sampling.Contender):
    """Stands in for a contender that checks its own results, which a fake card cannot give."""

    def __init__(self, row):
        self._ns = made_up_ns(row["barrier"], row.get("participants", 0))

    def sample(self, turn):
        return self._ns * (1 + turn % 3 / 1000)

    def describe(self, row):
        return {"cycles": 2 * row["median_ns"]}


def install(monkeypatch, card=CARD, fates=None):
    def iterate(function, entries, **_):
        if function is turns._load:
            return [None]
        assert function is sampling.sample_in_turns
        pickle.dumps(entries)
        return function(
            [
                (row, make if make.func is runner.runner_for else lambda r=row: FakeExperiment(r))
                for row, make in entries
            ]
        )

    def named(program, target=None):
        return Path(program.files[-1].parent.name, program.files[-1].stem)

    card = CARDS.get(card, card)
    monkeypatch.setattr(hardware, "probe", lambda: card)
    monkeypatch.setattr(common, "current_device", lambda: 0)
    monkeypatch.setitem(gpu._OPENED, 0, FakeGpu(card, fates or {}))
    monkeypatch.setattr(GPU_WORKER, "iterate", iterate)
    monkeypatch.setattr(compiler, "compile_program", named)
    monkeypatch.setattr(compiler, "compile_all", lambda programs, target: [*map(named, programs)])


def sweep(barriers, card=CARD, fates=None, **axes):
    with pytest.MonkeyPatch.context() as monkeypatch:
        install(monkeypatch, card, fates)
        table = bl.sweep(barriers, **axes)
    table.attrs["metadata"]["date"] = "2020-02-03T04:05:06+00:00"
    return table


def write_notebook(path, *cells, measures=False):
    """A study of these code cells. With `measures`, its kernel has the stand-in card."""
    parameters = 'mode = "auto"\npreset = "full"\nresults = None\ndevice = None\nrun = None\n'
    name = path.stem.split("_", 1)[1]
    stand_in = "import fake_gpu, pytest\nfake_gpu.install(pytest.MonkeyPatch())\n" * measures
    sources = [
        new_markdown_cell(
            f"# The {name} study\n\nIt asks a question. See [how](../docs/notebooks.md)."
        ),
        new_code_cell(parameters + "sizes = None", metadata={"tags": ["parameters"]}),
        new_code_cell(
            f"{stand_in}import barrierlab as bl\n"
            f"study = bl.Study({name!r}, mode, preset, results, device, run)"
        ),
        *map(new_code_cell, cells),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=sources, metadata={"kernelspec": kernel}), path)
    return path
