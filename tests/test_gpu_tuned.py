"""The grid barriers, the all-reduce and the exchange, in kernels such as a user writes."""

import numpy as np
import pytest
from sums import assert_sum_is_right, awkward_terms
from tuned import launches as in_worker
from tuned import programs

from barrierlab.run.hardware import require_gpu
from barrierlab.run.worker import GPU_WORKER
from barrierlab.spec.catalogue import find

pytestmark = pytest.mark.gpu


def launches(header, barrier, kernel, calls):
    built = programs.cubin(header, barrier, kernel, f"sm_{require_gpu().arch}")
    return GPU_WORKER.call(in_worker.launches, built, calls)


def shapes():
    sms = require_gpu().sm_count
    crowds = [(2 * sms + 9, 288), (3 * sms + 5, 32), (6 * sms + 1, 32), (8 * sms + 1, 64)]
    return [(sms, 256), (3, 32), *crowds, (1, 1024), (sms, 256), (sms - 1, 96)]


def reduce(dtype, op, calls):
    barrier = f"bl::allreduce::Tuned<bl::{np.dtype(dtype)}, bl::{op}>"
    calls = [(blocks, threads, len(values), values) for (blocks, threads), values in calls]
    results = launches("allreduce/tuned", barrier, programs.REDUCE, calls)
    for result in results:
        bits = result.view(f"u{result.itemsize}")
        assert (bits == bits[:, :1]).all(), "threads disagree"
    return [result[:, 0] for result in results]


@pytest.mark.parametrize(
    "name", [h.name for h in find("grid/*") if h.launch == "plain" and h.orders != "nothing"]
)
def test_one_state_serves_launches_of_any_size(name):
    (header,) = find(name)
    sizes = [*shapes(), (2, 1), (5, 33)]
    calls = [(b, t, 3, np.arange(b * t, dtype="u4").reshape(b, t)) for b, t in sizes]
    results = launches(name, header.instance({}), programs.ROTATE, calls)
    for (*_, values), result in zip(calls, results, strict=True):
        np.testing.assert_array_equal(result, np.roll(values, 3, axis=0))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64])
@pytest.mark.parametrize("op", ["sum", "minimum", "maximum"])
def test_integers_over_their_whole_range_wrap_as_numpy_does(dtype, op):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    calls = [(s, rng.integers(info.min, info.max, (5, s[0] * s[1]), dtype, True)) for s in shapes()]
    reference = np.add if op == "sum" else getattr(np, op)
    for (_, values), result in zip(calls, reduce(dtype, op, calls), strict=True):
        np.testing.assert_array_equal(result, reference.reduce(values, axis=1, dtype=dtype))


def scattered(rng, terms, count, filler):
    values = np.full(count, filler, terms.dtype)
    values[rng.choice(count, terms.size, replace=False)] = terms
    return values


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_sums_are_right_and_the_same_every_time(dtype):
    rng, info, calls = np.random.default_rng(0), np.finfo(dtype), []
    for shape in shapes():
        wide = np.ldexp(rng.normal(size=40), rng.integers(info.minexp - 20, info.maxexp - 3, 40))
        cases = [*awkward_terms(dtype), rng.normal(size=90), wide, np.r_[wide, -wide[2:]]]
        count = shape[0] * shape[1]
        calls.append(
            (shape, np.array([scattered(rng, c.astype(dtype), count, -0.0) for c in cases]))
        )
    calls.append((shapes()[0], rng.normal(size=(2, np.prod(shapes()[0]))).astype(dtype)))
    first, again = reduce(dtype, "sum", calls), reduce(dtype, "sum", calls)
    for (_, values), sums, repeated in zip(calls, first, again, strict=True):
        assert sums.tobytes() == repeated.tobytes()
        for got, terms in zip(sums, values, strict=True):
            assert_sum_is_right(got, terms)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", ["minimum", "maximum"])
def test_float_extremes_keep_nan_and_the_sign_of_zero(dtype, op):
    rng, shape = np.random.default_rng(0), shapes()[0]
    values = np.array([scattered(rng, t, np.prod(shape), t[0]) for t in awkward_terms(dtype)])
    (result,) = reduce(dtype, op, [(shape, values)])
    np.testing.assert_array_equal(result, getattr(np, op).reduce(values, axis=1))
    assert list(np.signbit(result[:2])) == [True, op == "minimum"]


def test_an_exchange_carries_any_bits():
    rng, sms = np.random.default_rng(0), require_gpu().sm_count
    calls = [(b, 64, 7, rng.integers(0, 2**64, (b, 64), "u8")) for b in (sms, 2, 1, 3 * sms, sms)]
    for *_, values in calls:
        values[:, :3] = 0, 2**64 - 1, 2**32 + 1
    results = launches(
        "exchange/tuned", "bl::exchange::Tuned<512, double>", programs.PASS_ON, calls
    )
    for (*_, values), result in zip(calls, results, strict=True):
        np.testing.assert_array_equal(result, np.roll(values, 7, axis=0))
