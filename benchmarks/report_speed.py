"""How long a user waits for the list, the first figure, the explorer and the report.

python benchmarks/report_speed.py [RESULTS]     replays; with a GPU, also measures from cold
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nbformat

import barrierlab as bl
from barrierlab.report.notebooks import execute
from barrierlab.results import store
from barrierlab.run.hardware import find_gpu

FIRST_FIGURE = """import barrierlab as bl
study = bl.Study("grid_latency", mode, results=results)
bl.plot(study.sweep("first", ["grid/cooperative", "grid/tuned"]) if study.measuring
        else bl.load(study.path).head(8))
"""


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments: str | Path) -> Callable[[], object]:
    line = [sys.executable, "-m", "barrierlab", *arguments]
    return partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)


def first_figure(scratch: Path, mode: str, results: Path) -> float:
    """From starting papermill and a kernel to their end, so more than a reader waits."""
    cells = [nbformat.v4.new_code_cell(FIRST_FIGURE)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    nbformat.write(notebook, scratch / "first.ipynb")
    return seconds(
        partial(execute, scratch / "first.ipynb", {"mode": mode, "results": str(results)})
    )


def redraw(results: Path) -> float:
    explorer = bl.Explorer(mode="replay", results=results)
    explorer.barriers.value = [n for n in explorer.barriers.options if n.startswith("grid/")][:6]
    axes = iter(["skew_ns", "participants"] * 5)
    return seconds(lambda: setattr(explorer.axis, "value", next(axes)), 9)


def show(what: str, value: float, limit: float, unit: str = "s") -> None:
    print(f"{what:34} {value:7.2f} {unit:2} (target: under {limit:g})", flush=True)


def main(scratch: Path, results: Path) -> None:
    def empty_the_cache() -> None:
        os.environ["BARRIERLAB_CACHE"] = tempfile.mkdtemp(dir=scratch)

    site = scratch / "site"
    report = partial(command, "report", "--site", site)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    show("barrierlab list", seconds(command("list"), 5), 1)
    show("explorer redraw, six barriers", redraw(results), 0.5)
    empty_the_cache()
    show("first figure, replayed", first_figure(scratch, "replay", results), 10)
    show("report, replayed", seconds(report("--mode", "replay", "--results", results)), 60)
    size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    show("site", size / 1e6, 10, "MB")
    if find_gpu():
        empty_the_cache()
        show("first figure, measured from cold", first_figure(scratch, "measure", scratch), 10)
        for preset, limit in (("quick", 60), ("full", 360)):
            empty_the_cache()
            measure = report("--preset", preset, "--results", scratch / preset)
            show(f"report, {preset}, from cold", seconds(measure), limit)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), Path(sys.argv[1] if sys.argv[1:] else store.RECORDED).resolve())
