"""A stand-in for the card, so that storing and replaying can be tested where there is none.

Its times are made up, and never leave a test's own folder.
"""

import zlib

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from barrierlab import study
from barrierlab.card import Card
from barrierlab.errors import Unsupported
from barrierlab.sweeping import tabulate

CARD = Card("Test Card", 90, 132, 1980, 2048, 32, 232448, 50 << 20, "0.0")


def measure(trials, card, seed):
    hashes = {
        header.name: header.source_hash()
        for header in {t.header.name: t.header for t in trials}.values()
    }
    for trial in trials:
        name = trial.header.name
        row = {"barrier": name, "device": card.name, **trial.point, "reason": "", "note": ""}
        row |= {"orders": trial.header.orders, "source_hash": hashes[name]}
        try:
            trial.shape(card)
        except Unsupported as error:
            yield [row | {"status": "skipped", "reason": str(error)}]
            continue
        ns = 400.123 + zlib.crc32(name.encode()) % 900 + trial.point["participants"]
        ns += trial.point["skew_ns"] + trial.point.get("backoff_ns", 0)
        spread = {"median_ns": ns, "q1_ns": ns * 0.99, "q3_ns": ns * 1.01, "cycles": 2 * ns}
        yield [row | {"status": "ok", "samples": 11, "p99_ns": 2 * ns, "traffic_rate": 1, **spread}]


def install(monkeypatch, card=CARD):
    monkeypatch.setattr(study, "require_gpu", lambda: card)
    monkeypatch.setattr(study, "measure", measure)


def sweep(barriers, **axes):
    headers = study.find(barriers)
    trials = study.plan(headers, study.parse_axes(headers, axes), CARD)
    table = tabulate(row for rows in measure(trials, CARD, 0) for row in rows)
    table.attrs["metadata"] = {"date": "2020-02-03T04:05:06+00:00"}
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
