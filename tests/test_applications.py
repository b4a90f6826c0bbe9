"""The applications compile, cover their problems, and on a GPU give their references' answers."""

from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from fake_gpu import CARDS

import barrierlab as bl
from barrierlab.experiments.applications import decode, lstm, softmax, solvers
from barrierlab.experiments.applications.solvers.fields import Fields
from barrierlab.experiments.applications.solvers.layouts import choices
from barrierlab.experiments.applications.timing import compare_contenders
from barrierlab.experiments.applications.variants import build_all
from barrierlab.run.hardware import require_gpu
from barrierlab.spec.errors import LabError


def variants_of(found):
    return {name: each for name, each in found.items() if not isinstance(each, str)}


@pytest.mark.parametrize(
    ("card", "dtype"), [("turing", "float64"), ("hopper", "float32"), ("amd", "float32")]
)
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
        (partial(decode.measure, [1000]), "width=1000 .* multiples of 256 from 256 to 4,096"),
        (partial(lstm.measure, ["many"]), "width='many' is not valid"),
        (partial(softmax.measure, [0]), "whole numbers from 1 to"),
    ],
)
def test_a_bad_problem_is_refused(measure, cause):
    with pytest.raises(LabError, match=cause):
        next(measure())


def check(name, *arguments, **launch):
    """Runs the kernel twice on one state, on the CPU, and gives its arrays."""
    path = Path(__file__).with_name("applications.cu")
    verdict = bl.check_kernel(path, None, *arguments, name=name, launches=2, schedules=3, **launch)
    assert verdict.status == "pass", verdict
    return verdict.arrays


def test_the_softmax_has_no_race_and_takes_masked_and_huge_logits():
    logits = np.random.default_rng(1).normal(1000, 3, 500).astype("f4")
    logits[150:400] = -np.inf  # all of the second block's
    arrays = check("softmax", logits, np.zeros_like(logits), 500, grid=3, block=64)
    np.testing.assert_allclose(arrays["output"], softmax.softmax(logits), rtol=1e-5)


def test_the_lstm_has_no_race_and_gives_numpys_answer():
    random, shapes = np.random.default_rng(2), [(512, 128), (512, 128), 512, (4, 128)]
    given = [random.normal(0, 0.3, shape).astype("f2") for shape in shapes]
    arrays = check("lstm", *given, np.zeros((4, 128), "f2"), 4, grid=32, block=128)
    np.testing.assert_allclose(arrays["outputs"], lstm.hidden_states(*given), atol=2e-3)


@pytest.mark.parametrize(
    ("kind", "threads"), [("Direct", 128), ("Refilled", 128), ("Produced", 160)]
)
def test_the_decode_chain_has_no_race_and_gives_numpys_answer(kind, threads):
    random = np.random.default_rng(3)
    weights, x = (decode.to_bfloat16(random.normal(0, 0.05, n)) for n in [(4, 512, 512), 512])
    launch = {"grid": 16, "block": threads, "shared_bytes": 25 << 10, "arch": "sm_90"}
    arrays = check(f"decode<{kind}>", weights, x, np.zeros_like(x), 4, **launch)
    expected = decode.decode(decode.from_bfloat16(weights), decode.from_bfloat16(x))
    np.testing.assert_allclose(decode.from_bfloat16(arrays["output"]), expected, atol=0.02)


def test_bfloat16_rounds_to_nearest_even():
    halfway = np.array([1 + 2**-8, 1 + 3 * 2**-8, -1 - 2**-8 - 2**-20])
    assert [*decode.from_bfloat16(decode.to_bfloat16(halfway))] == [1, 1 + 2**-6, -1 - 2**-7]


@pytest.mark.gpu
def test_a_wrong_answer_gets_no_time():
    heat = {"tuned": choices("heat", "float32", 64, require_gpu())["tuned"][:1]}
    cg = Fields, ("cg", "float32", 64)
    (row,) = compare_contenders({}, cg, heat, build_all([heat], require_gpu()), {})
    assert row["status"] == "failed" and "is off by" in row["reason"]
