"""The all-reduces in kernels such as users write, on the PTX executor and on a GPU."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from collectives.running import EVERYWHERE, execute, module_of, program, run, shapes
from collectives.sums import assert_sum_is_right, awkward_terms
from hypothesis import given, settings
from hypothesis import strategies as st

import barrierlab as bl
from barrierlab.checking.executor import Machine
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of

FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def tuned(dtype, op="sum", kernel="reduce"):
    name = dtype if isinstance(dtype, str) else f"bl::{np.dtype(dtype)}"
    return program("allreduce/tuned", kernel, f"bl::allreduce::Tuned<{name}, bl::{op}>")


def reduce(on, built, shapes_and_values, **options):
    """Each has a row of values for each round. Returns the result of each row."""
    calls = [(*shape, len(values), values) for shape, values in shapes_and_values]
    results = run(on, built, calls, **options)
    for result in results:
        assert result.tobytes() == np.repeat(result[:, :1], result.shape[1], 1).tobytes()
    return [result[:, 0] for result in results]


def integers(on, dtype, *elements, rounds=3):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    return [
        (shape, rng.integers(info.min, info.max, (rounds, np.prod(shape), *elements), dtype, True))
        for shape in shapes(on)
    ]


@EVERYWHERE
@pytest.mark.parametrize(
    ("dtype", "op", "kernel"),
    [
        (np.int32, "sum", "reduce"),
        (np.uint64, "sum", "afresh"),
        (np.uint32, "minimum", "afresh"),
        (np.int64, "maximum", "reduce"),
    ],
)
def test_integers_over_their_whole_range_wrap_as_numpy_does(on, dtype, op, kernel):
    cases = integers(on, dtype)
    reference = np.add if op == "sum" else getattr(np, op)
    for (_, values), got in zip(cases, reduce(on, tuned(dtype, op, kernel), cases), strict=True):
        np.testing.assert_array_equal(got, reference.reduce(values, axis=1, dtype=dtype))


def test_every_layout_of_the_counted_sum():
    built = program("allreduce/tuned", "reduce", "bl::Reduction<bl::i64, bl::sum, SoonSharded>")
    rng = np.random.default_rng(0)
    cases = [((n, 32), rng.integers(-(2**63), 2**63, (3, 32 * n))) for n in (2, 4, 5, 9, 3)]
    results = reduce("cpu", built, cases)
    for (_, values), got in zip(cases, results, strict=True):
        np.testing.assert_array_equal(got, values.sum(axis=1))


@EVERYWHERE
@pytest.mark.parametrize("length", [3, 11])
def test_each_element_of_an_array_has_its_own_sum(on, length):
    # Arrays form groups from 161 blocks on.
    sizes = shapes(on) if on == "gpu" else [(3, 64), (161 if length == 3 else 2, 32), (2, 288)]
    rng = np.random.default_rng(0)
    cases = [(s, rng.integers(2**31, size=(2, np.prod(s), length), dtype="i4")) for s in sizes]
    results = reduce(on, tuned(f"bl::Array<int, {length}>"), cases)
    for (_, values), got in zip(cases, results, strict=True):
        np.testing.assert_array_equal(got, values.sum(axis=1, dtype="i4"))


@EVERYWHERE
@pytest.mark.parametrize(("dtype", "op"), [(np.float32, "argmax"), (np.float64, "argmin")])
def test_among_equal_extremes_the_lowest_index_wins_and_so_does_nan(on, dtype, op):
    rng, shape = np.random.default_rng(0), shapes(on)[0]
    size = np.dtype(dtype).itemsize
    values = np.zeros((2, np.prod(shape)), [("value", dtype), ("index", f"u{size}")])
    values["value"], values["index"] = rng.integers(-3, 4, values.shape), range(values.shape[1])
    values["value"][1, [70, 150]] = np.nan
    (got,) = run(on, tuned(dtype, op), [(*shape, 2, values)])
    best = getattr(np, op)(values["value"], axis=1)
    np.testing.assert_array_equal(got["index"].astype("u4").T, np.tile(best, (got.shape[1], 1)))
    np.testing.assert_array_equal(got["value"][:, 0], values["value"][[0, 1], best])


def composed(maps):
    scale, shift = 1, 0
    for then_scale, then_shift in maps.tolist():
        scale, shift = scale * then_scale % 2**32, (shift * then_scale + then_shift) % 2**32
    return [scale, shift]


def affine_maps(on):
    return [(shape, values | 1) for shape, values in integers(on, np.uint32, 2, rounds=2)]


@EVERYWHERE
@pytest.mark.parametrize("name", ["Tuned", "Cooperative"])
def test_a_users_operator_is_applied_in_the_order_of_the_threads(on, name):
    primitive = f"bl::allreduce::{name}With<Affine, Compose>"
    built, cases = program(f"allreduce/{name.lower()}", "reduce", primitive), affine_maps(on)
    results = reduce(on, built, cases, mode="cooperative")
    for (_, values), got in zip(cases, results, strict=True):
        assert got.tolist() == [composed(row) for row in values]


@pytest.mark.parametrize("shape", [(3, 96), (2, 288)])
def test_a_cluster_applies_a_users_operator_in_order_too(shape):
    primitive = "bl::InSharedMemory<bl::cluster_allreduce::TunedWith<Affine, Compose>>"
    machine = Machine(module_of(program("cluster_allreduce/tuned", "reduce", primitive)))
    values = np.random.default_rng(0).integers(2**32, size=(3, np.prod(shape), 2), dtype="u4") | 1
    outcome, (got,) = execute(machine, [(*shape, 3, values)], cluster=True)
    assert outcome.finding is None
    assert got[:, -1].tolist() == [composed(row) for row in values]


@EVERYWHERE
@pytest.mark.parametrize(("group", "dtype"), [("Named", "float32"), ("Software", "int32")])
def test_a_group_of_warps_in_a_subset_of_blocks(on, group, dtype):
    group = f"bl::{group}BarrierGroup<64, 64>"
    reduction = f"bl::allreduce::Tuned<bl::{dtype}, bl::sum, {group}, bl::BlockSubset>"
    built = program("allreduce/tuned", "in_heads", f"PerHead<{reduction}>", reduction, group)
    rng = np.random.default_rng(0)
    calls = [(n, 192, 3, rng.integers(99, size=(3, n, 192)).astype(dtype)) for n in (5, 4, 7)]
    for (*_, values), got in zip(calls, run(on, built, calls), strict=True):
        for head in (values[:, 0::2, 64:128], values[:, 1::2, 64:128]):
            head[:] = head.sum(axis=(1, 2), keepdims=True)
        np.testing.assert_array_equal(got, values)


def scattered(rng, terms, count, filler):
    values = np.full(count, filler, terms.dtype)
    values[rng.choice(count, terms.size, replace=False)] = terms
    return values


@EVERYWHERE
@FLOATS
def test_float_sums_are_within_their_bound_and_the_same_every_time(on, dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    cases = [(s, rng.normal(size=(2, np.prod(s))).astype(dtype)) for s in shapes(on)]
    first, again = (reduce(on, tuned(dtype), cases, seed=seed) for seed in (0, 1))
    for (_, values), sums, repeated in zip(cases, first, again, strict=True):
        assert sums.tobytes() == repeated.tobytes()
        error = abs(sums - values.sum(axis=1, dtype=np.longdouble))
        assert (error <= 14 * info.eps * abs(values).sum(axis=1)).all()


@EVERYWHERE
@FLOATS
def test_float_sums_keep_special_values_and_subnormals(on, dtype):
    rng, cases = np.random.default_rng(0), awkward_terms(dtype)[:9]
    values = np.array([scattered(rng, terms, 3 * 64, -0.0) for terms in cases])
    (sums,) = reduce(on, tuned(dtype), [((3, 64), values)])
    for got, terms in zip(sums, cases, strict=True):
        assert_sum_is_right(got, terms)


def assert_exact(on, dtype, cases, shape):
    rng = np.random.default_rng(0)
    values = np.array([scattered(rng, t.astype(dtype), np.prod(shape), -0.0) for t in cases])
    (sums,) = reduce(on, tuned(dtype, "exact_sum"), [(shape, values)])
    for got, terms in zip(sums, values, strict=True):
        assert_sum_is_right(got, terms)


@EVERYWHERE
@FLOATS
def test_exact_sums_survive_cancellation_and_overflow(on, dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    wide = np.ldexp(rng.normal(size=40), rng.integers(info.minexp - 20, info.maxexp - 3, 40))
    assert_exact(on, dtype, [*awkward_terms(dtype), wide, np.r_[wide, -wide[2:]]], shapes(on)[0])


@FLOATS
@settings(derandomize=True, max_examples=25, deadline=None)
@given(data=st.data())
def test_any_terms_sum_exactly_even_when_most_cancel(dtype, data):
    floats = st.floats(width=8 * dtype().itemsize, allow_nan=False, allow_infinity=False)
    kept, paired = (data.draw(st.lists(floats, min_size=1, max_size=20)) for _ in range(2))
    assert_exact("cpu", dtype, [np.array(kept + paired + [-x for x in paired])], (2, 32))


@EVERYWHERE
@pytest.mark.parametrize(("dtype", "op"), [(np.float32, "minimum"), (np.float64, "maximum")])
def test_float_extremes_keep_nan_and_the_sign_of_zero(on, dtype, op):
    rng, shape = np.random.default_rng(0), shapes(on)[0]
    values = np.array([scattered(rng, t, np.prod(shape), t[0]) for t in awkward_terms(dtype)])
    (result,) = reduce(on, tuned(dtype, op), [(shape, values)])
    np.testing.assert_array_equal(result, getattr(np, op).reduce(values, axis=1))
    assert list(np.signbit(result[:2])) == [True, op == "minimum"]


EARLY_RETURNS = {
    "allreduce/tuned": "bl::allreduce::Tuned<float>",
    "allreduce/tuned.int": "bl::allreduce::Tuned<int>",
    "allreduce/cooperative": "bl::allreduce::Cooperative<float>",
    "cluster_allreduce/tuned": "bl::InSharedMemory<bl::cluster_allreduce::Tuned<float>>",
}


@pytest.mark.parametrize("name", EARLY_RETURNS)
@pytest.mark.parametrize("threads", [150, 160], ids=["part of a warp", "a warp"])
def test_threads_that_return_early_trap_with_the_rule(name, threads):
    machine = Machine(module_of(program(name.split(".")[0], "cut_short", EARLY_RETURNS[name])))
    calls = [(3, 64, threads, np.ones(192, "f4"))]
    outcome, _ = execute(machine, calls, cluster=name.startswith("cluster"))
    assert outcome.findings[-1].kind == "trap"
    assert ("no thread may return before it" in outcome.printed) == ("tuned" in name)


@pytest.mark.parametrize("name", [n for n in EARLY_RETURNS if "tuned" in n])
def test_a_block_that_returns_early_gives_nobody_a_sum(name):
    machine = Machine(module_of(program(name.split(".")[0], "cut_short", EARLY_RETURNS[name])))
    calls = [(3, 64, 128, np.ones(192, "f4"))]
    outcome, (values,) = execute(machine, calls, cluster=name.startswith("cluster"))
    assert outcome.finding is not None
    assert (values == 1).all()


def test_two_reductions_may_be_live_in_a_cluster():
    header = Path(__file__).parent / "collectives/two_cluster_sums.cuh"
    verdicts = bl.check(header, on="cpu", schedules=50)
    assert verdicts, verdicts


def test_the_round_of_a_gathered_sum_wraps():
    machine, values = Machine(module_of(tuned(np.float32))), np.ones((7, 3 * 32), "f4")
    execute(machine, [(3, 32, 2, values)])
    # Each block has saved its round beside the number of blocks.
    words = machine.variables["the_state"].array.view("u8")
    saved = np.flatnonzero(words == 3 << 32 | 2)
    assert saved.size == 3
    words[saved] = 3 << 32 | 2**32 - 4
    outcome, (sums,) = execute(machine, [(3, 32, 7, values)])
    assert outcome.finding is None
    assert (sums == 96).all()
    assert (words[saved] == 3 << 32 | 3).all()


@pytest.mark.parametrize(
    ("header", "primitive", "options"),
    [
        ("cluster_allreduce/cooperative", "bl::InSharedMemory<bl::{}::Cooperative<>>", []),
        ("allreduce/tuned", "bl::{}::Tuned<>", ["-DNDEBUG"]),
    ],
)
def test_no_call_slows_the_fences_of_a_rival_or_a_release_build(header, primitive, options):
    built = program(header, "reduce", primitive.format(header.split("/")[0]))
    cubin = compile_program(replace(built, options=(*built.options, *options)), "sm_90")
    listing = subprocess.check_output(["nvdisasm", cubin], text=True)
    assert "MEMBAR.ALL.GPU" in listing
    assert "MEMBAR.ALL.CTA" not in listing


def test_a_float_sum_uses_no_fp64_and_fits_in_32_registers():
    body = """using Sum = bl::allreduce::Tuned<float>;
extern "C" __global__ void run(Sum::State* state, float* x, int n) {
  Sum sum(state);
  float value = x[threadIdx.x];
#pragma unroll 1
  for (int round = 0; round < n; ++round) value = sum.reduce(value);
  x[threadIdx.x] = value;
}"""
    cubin = compile_program(program_of("allreduce/tuned.cuh", body=body), "sm_90")
    listing = subprocess.check_output(["nvdisasm", cubin], text=True)
    assert not re.search(r"\bD(ADD|FMA|MUL|MMA)", listing)
    # The count includes two registers above the last that is named.
    assert max(map(int, re.findall(r"\bR(\d+)", listing))) + 3 <= 32
    assert "BRA.DIV" not in listing
