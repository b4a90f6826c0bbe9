"""The applications compile, cover their problems, and on a GPU give their references' answers."""

from functools import partial
from itertools import chain

import pytest
from fake_gpu import CARDS

from barrierlab.experiments.applications import solvers
from barrierlab.experiments.applications.solvers.fields import Fields
from barrierlab.experiments.applications.solvers.layouts import choices
from barrierlab.experiments.applications.timing import compare_contenders
from barrierlab.experiments.applications.variants import build_all
from barrierlab.run.hardware import require_gpu
from barrierlab.spec.errors import LabError


def variants_of(found):
    return {name: each for name, each in found.items() if not isinstance(each, str)}


@pytest.mark.parametrize(("card", "dtype"), [("turing", "float64"), ("hopper", "float32")])
def test_every_solver_compiles_for_every_contender(card, dtype):
    problems = [
        {name: each[:1] for name, each in variants_of(choices(*field, CARDS[card])).items()}
        for field in (("cg", dtype, 64), ("heat", dtype, 64), ("cg", dtype, 4096))
    ]
    assert {*problems[0]} >= {"tuned", "grid.sync", "one block"}
    for kernel, binary in build_all(problems, CARDS[card]).items():
        assert kernel.encode() in binary.read_bytes()


@pytest.mark.parametrize("card", CARDS.values())
@pytest.mark.parametrize("application", solvers.SOLVERS)
def test_every_thread_has_a_patch_and_grid_sync_has_our_choices(application, card):
    for side in solvers.SIDES:
        found = variants_of(choices(application, "float32", side, card))
        shapes = {name: {each.shape for each in variants} for name, variants in found.items()}
        assert shapes["tuned"] == shapes["grid.sync"] != set()
        assert shapes.get("tuned cluster") == shapes.get("cluster.sync")
        assert ("graph" in shapes) == (card.backend == "cuda")
        for each in chain(*found.values()):
            _, rows, columns = each.arguments
            covered = each.shape.blocks * each.shape.threads * rows * columns
            assert covered <= side**2 if each.any_grid_size else covered == side**2


@pytest.mark.parametrize(
    ("measure", "cause"),
    [
        (partial(solvers.measure, ["cg"], [100]), "side=100 is not valid; it takes: 64,"),
        (partial(solvers.measure, ["fft"], [64]), "fft"),
    ],
)
def test_a_bad_problem_is_refused(measure, cause):
    with pytest.raises(LabError, match=cause):
        next(measure())


@pytest.mark.gpu
def test_a_wrong_answer_gets_no_time():
    heat = {"tuned": choices("heat", "float32", 64, require_gpu())["tuned"][:1]}
    cg = Fields, ("cg", "float32", 64)
    (row,) = compare_contenders({}, cg, heat, build_all([heat], require_gpu()), {})
    assert row["status"] == "failed" and "is off by" in row["reason"]
