"""The applications compile, cover their fields, and on a GPU give SciPy's and NumPy's answers."""

from functools import partial

import pytest

from barrierlab.experiments.applications import APPLICATIONS, SIDES, measure
from barrierlab.experiments.applications.contenders import FastestLayout
from barrierlab.experiments.applications.layouts import WAYS, layouts, program
from barrierlab.run.compiler import compile_program
from barrierlab.run.hardware import require_gpu
from barrierlab.run.sampling import compare_on_gpu
from barrierlab.spec.card import Card
from barrierlab.spec.errors import LabError


def card(arch=90, sm_count=132):
    return Card("made up", arch, sm_count, 1000, 2048, 32, 1 << 16, 1 << 22, "")


@pytest.mark.parametrize("application", APPLICATIONS)
@pytest.mark.parametrize(("arch", "dtype"), [(75, "float64"), (90, "float32")])
def test_every_form_compiles_on_every_way(application, arch, dtype):
    every = [each for side in (64, 4096) for each in layouts(application, dtype, side, card(arch))]
    forms = {(each.way, each.form): each for each in every}
    assert {way for way, _ in forms} >= {"tuned", "grid.sync", "one block"}
    for layout in forms.values():
        assert (
            layout.kernel.encode() in compile_program(program([layout]), f"sm_{arch}").read_bytes()
        )


@pytest.mark.parametrize("sm_count", [8, 40, 132, 300])
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("application", APPLICATIONS)
def test_every_thread_has_a_patch_and_grid_sync_has_our_choices(application, side, sm_count):
    every = layouts(application, "float32", side, card(sm_count=sm_count))
    shapes = {way: {each.shape() for each in every if each.way == way} for way in WAYS}
    assert shapes["tuned"] == shapes["grid.sync"] != set()
    assert shapes["tuned cluster"] == shapes["cluster.sync"]
    assert shapes["graph"]
    for each in every:
        covered = each.blocks * each.threads * each.rows * each.columns
        assert covered == side**2 if each.form == "resident" else covered <= side**2


@pytest.mark.parametrize(
    ("axes", "cause"),
    [({"side": [100]}, "side=100 is not valid; it takes: 64,"), ({"application": ["fft"]}, "fft")],
)
def test_a_bad_problem_is_refused(axes, cause):
    with pytest.raises(LabError, match=cause):
        next(measure(**{"application": ["cg"], "side": [64], **axes}))


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "side"), [("float32", 64), ("float64", 1024)])
def test_every_layout_gives_the_reference_answer(dtype, side):
    rows = list(measure(APPLICATIONS, [side], [dtype]))
    assert [row for row in rows if row["status"] == "failed"] == []
    assert {"tuned", "grid.sync"} <= {row["barrier"] for row in rows if row["status"] == "ok"}


@pytest.mark.gpu
def test_a_wrong_answer_gets_no_time():
    here = require_gpu()
    heat = layouts("heat", "float32", 64, here)[0]
    built = {heat: compile_program(program([heat]), f"sm_{here.arch}")}
    (row,) = compare_on_gpu([({}, partial(FastestLayout, ("cg", "float32", 64), built))])
    assert row["status"] == "failed" and "is off by" in row["reason"]
