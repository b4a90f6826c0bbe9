"""What a process loads. import-linter holds the imports' directions, and this their laziness."""

import subprocess
import sys

import pytest

import barrierlab as bl
from barrierlab.spec.families import FAMILIES
from barrierlab.spec.paths import child_environment

REPLAY = """
study = bl.Study("grid_latency", "replay")
bl.show("grid/counter")
bl.plot(bl.load(study.path).query("barrier == 'grid/tuned'")[:2])
"""
OUTSIDE = ("barrierlab.checking", "barrierlab.ranks", "barrierlab.report", "mpi4py", "cupy")


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [("", (*OUTSIDE, "pandas")), (REPLAY, OUTSIDE), ("bl.plot", ("barrierlab.run.worker",))],
    ids=["import", "replay", "plot"],
)
def test_it_loads_only_what_it_needs(program, unwanted):
    text = f"import sys, barrierlab as bl\n{program}\nprint(*sys.modules, sep='\\n')"
    environment = child_environment(MPLBACKEND="agg")
    loaded = subprocess.check_output([sys.executable, "-c", text], text=True, env=environment)
    assert "barrierlab" in loaded.split()
    assert [name for name in loaded.split() if name.startswith(unwanted)] == []


def test_the_names_in_the_manual_work():
    import barrierlab.plot.chart
    from barrierlab.style import looks
    from barrierlab.summary import spread
    from barrierlab.team_model import fit, project

    assert bl.plot is sys.modules["barrierlab.plot.chart"].plot is barrierlab.plot
    assert all(map(callable, [looks, spread, fit, project, *(getattr(bl, n) for n in bl.__all__)]))


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_family_is_one_harness_file_and_one_python_file(family):
    assert (bl.include_dir() / family.harness).is_file()
    assert family.baseline in {*bl.barriers(f"{family.name}/*")["barrier"]}
