"""The applications compile, cover their problems, have no races and give NumPy's answers."""

from functools import partial
from itertools import chain
from pathlib import Path

import fake_gpu
import numpy as np
import pandas as pd
import pytest
from fake_gpu import CARDS

import barrierlab as bl
from barrierlab.experiments.applications import decode, headline, lstm, pytorch, softmax, solvers
from barrierlab.experiments.applications.solvers.fields import Fields
from barrierlab.experiments.applications.timing import compare_contenders
from barrierlab.experiments.applications.variants import build_all
from barrierlab.run.compiler import build
from barrierlab.run.hardware import require_gpu
from barrierlab.run.programs import program_of
from barrierlab.spec.errors import LabError


def variants_of(choices):
    return {name: each for name, each in choices.items() if not isinstance(each, str)}


@pytest.mark.parametrize("card", ["turing", "hopper", "amd"])
def test_every_kind_of_kernel_compiles(card):
    card = CARDS[card]
    problems = [
        solvers.choices("cg", "float32", 64, card),
        solvers.choices("heat", "float64", 64, card),
        decode.choices(512, card),
        lstm.choices(256 if card.sm_count < 64 else 512, card),
        softmax.choices(1000, card),
    ]
    variants = [each[-1] for choices in problems for each in variants_of(choices).values()]
    assert {"Decode", "Softmax", "ResidentCg", "ResidentHeat"} <= {v.template for v in variants}
    # One program reads the headers once.
    headers = dict.fromkeys(chain(*(each.headers for each in variants), ["apps/entry.cuh"]))
    body = "".join(each.entry_point() for each in variants)
    options = ["-default-device"] if card.backend == "cuda" else []
    (binary,) = build(card, program_of(*headers, body=body, options=options))
    assert all(each.kernel.encode() in binary.read_bytes() for each in variants)


@pytest.mark.parametrize("card", CARDS.values())
@pytest.mark.parametrize("application", solvers.SOLVERS)
def test_every_thread_has_a_patch_and_grid_sync_has_our_choices(application, card):
    for side in solvers.SIDES:
        found = variants_of(solvers.choices(application, "float32", side, card))
        shapes = {name: {each.shape for each in variants} for name, variants in found.items()}
        assert shapes["tuned"] == shapes["grid.sync"] != set()
        assert shapes.get("tuned cluster") == shapes.get("cluster.sync")
        assert ("graph" in shapes) == (card.backend == "cuda")
        for each in chain(*found.values()):
            _, rows, columns = each.arguments
            covered = each.shape.blocks * each.shape.threads * rows * columns
            assert covered <= side**2 if each.any_grid_size else covered == side**2


@pytest.mark.parametrize("card", CARDS.values())
def test_a_layout_has_whole_warps_and_at_most_one_block_per_sm(card):
    lengths = np.random.default_rng(0).integers(1, softmax.SIZES[-1], 20) >> np.arange(20)
    sizes = {decode: decode.SIZES, lstm: lstm.SIZES, softmax: [1, *map(int, lengths + 1)]}
    for application, valid in sizes.items():
        for size in valid:
            choices = application.choices(size, card)
            assert all(choices.values()) and {"tuned", "grid.sync"} <= {*choices}
            for each in chain(*variants_of(choices).values()):
                assert each.shape.threads % card.warp_size == 0
                assert each.shape.blocks <= card.sm_count


@pytest.mark.parametrize(
    ("measure", "cause"),
    [
        (partial(solvers.measure, ["cg"], [100]), "side=100 is not valid; it takes: 64,"),
        (partial(solvers.measure, ["fft"], [64]), "fft"),
        (partial(decode.measure, [1000]), "width=1000 .* from 256 to 4096 in steps of 256"),
        (partial(lstm.measure, ["many"]), "width='many' is not valid"),
        (partial(softmax.measure, [0]), "whole numbers from 1 to"),
    ],
)
def test_a_bad_problem_is_refused(measure, cause):
    with pytest.raises(LabError, match=cause):
        next(measure())


def test_what_cannot_run_is_skipped_with_the_reason(monkeypatch):
    fake_gpu.install(monkeypatch, "amd")
    monkeypatch.setattr(pytorch, "find_spec", lambda name: None)
    rows = [*softmax.measure([131072]), *lstm.measure([4096])]
    assert {(row["application"], row["barrier"]): row.get("reason") for row in rows} == {
        ("softmax", "tuned"): None,
        ("softmax", "grid.sync"): None,
        ("softmax", "graph"): "needs a graph, which CuPy cannot capture on ROCm",
        ("softmax", "PyTorch"): "needs PyTorch, which is not installed",
        ("softmax", "torch.compile"): "needs PyTorch, which is not installed",
        ("lstm", "MIOpen"): "needs PyTorch, which is not installed",
        ("lstm", "tuned"): "the weights do not fit in the card's registers",
        ("lstm", "grid.sync"): "the weights do not fit in the card's registers",
    }


def test_the_headline_takes_the_fastest_rival_that_is_not_ours():
    ns = {"tuned": 100.0, "tuned cluster": 50, "graph": 90, "grid.sync": 200, "PyTorch": 400}
    table = pd.DataFrame({"barrier": [*ns], "median_ns": ns.values(), "layout": [*"abcde"]})
    table = table.assign(application="softmax", width=131072, status="ok")
    (row,) = headline(table).to_dict("records")
    assert (row["baseline"], row["ratio"]) == ("graph", 0.9)
    assert (row["library"], row["library_ratio"]) == ("PyTorch", 4)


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
    heat = {"tuned": solvers.choices("heat", "float32", 64, require_gpu())["tuned"][:1]}
    cg = Fields, ("cg", "float32", 64)
    (row,) = compare_contenders({}, cg, heat, build_all([heat], require_gpu()), {})
    assert row["status"] == "failed" and "is off by" in row["reason"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    "measure",
    [
        partial(solvers.measure, solvers.SOLVERS, [128], ["float64"]),
        partial(decode.measure, [768]),
        partial(lstm.measure, [256]),
        partial(softmax.measure, [5001]),
    ],
)
def test_every_layout_gives_the_reference_answer(measure, monkeypatch):
    monkeypatch.setattr(pytorch, "find_spec", lambda name: None)  # it is slow to start
    rows = list(measure())
    assert [row for row in rows if row["status"] not in ("ok", "skipped")] == []
    assert {"tuned", "grid.sync"} <= {row["barrier"] for row in rows if row["status"] == "ok"}
