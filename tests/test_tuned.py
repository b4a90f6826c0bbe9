"""The tuned primitives on the CPU: float sums, and the paths that only large grids take."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sums import assert_sum_is_right, awkward_terms

import barrierlab as bl

DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(scope="module")
def float_sum(tmp_path_factory):
    built = tmp_path_factory.mktemp("sum") / "float_sum.so"
    source = Path(__file__).parent / "tuned/float_sum.cpp"
    options = ["-std=c++17", "-O2", "-shared", "-fPIC", "-DBL_HOST", f"-I{bl.include_dir()}"]
    subprocess.run(["c++", *options, source, "-o", built], check=True)
    library = ctypes.CDLL(built)

    def call(terms):
        out = np.zeros(1, terms.dtype)
        getattr(library, f"sum_{terms.dtype}")(terms.ctypes, terms.size, out.ctypes)
        return out[0]

    return call


@DTYPES
def test_awkward_sums(float_sum, dtype):
    for terms in awkward_terms(dtype):
        assert_sum_is_right(float_sum(terms), terms)


@DTYPES
@settings(derandomize=True, max_examples=200, deadline=None)
@given(data=st.data())
def test_any_terms_sum_right_even_when_most_cancel(float_sum, dtype, data):
    floats = st.floats(width=8 * dtype().itemsize, allow_nan=False, allow_infinity=False)
    kept, paired = data.draw(st.lists(floats, min_size=1)), data.draw(st.lists(floats))
    terms = np.array(data.draw(st.permutations(kept + paired + [-x for x in paired])), dtype)
    assert_sum_is_right(float_sum(terms), terms)


# The checker's grids are small, so these split into shards from four blocks on.
SHARDED_GRID = """#include "grid/tuned.cuh"
using Sharded = bl::grid::MirroredBarrier<true, bl::ShardLayout<3>>;
"""
UNUSUAL = {
    "sharded grid": SHARDED_GRID + "using Barrier = Sharded;",
    "sharded sum": """// family: allreduce
#include "allreduce/tuned.cuh"
template <class> using Route = bl::CountedSum<bl::u32, 3>;
using Barrier = bl::Reduction<int, bl::sum, Route>;""",
    "sharded wide sum": """// family: allreduce
#include "allreduce/tuned.cuh"
template <class> using Route = bl::CountedSum<bl::u64, 2>;
using Barrier = bl::Reduction<bl::i64, bl::sum, Route>;""",
    "grid made afresh": SHARDED_GRID
    + """struct Barrier {
  using State = Sharded::State;
  State* state;
  BL_DEVICE explicit Barrier(State* state) : state(state) {}
  BL_DEVICE void sync() { Sharded(state).sync(); }
};""",
    "sum made afresh": """// family: allreduce
// participants: 1..3
#include "allreduce/tuned.cuh"
struct Barrier {
  using Value = bl::u64;
  using State = bl::allreduce::Tuned<Value>::State;
  static constexpr bl::Operation operation = bl::sum;
  State* state;
  BL_DEVICE explicit Barrier(State* state) : state(state) {}
  BL_DEVICE Value reduce(Value value) {
    bl::allreduce::Tuned<Value> sum(state);
    const Value first = sum.reduce(value);
    for (int i = 0; i < 8; ++i) sum.reduce(1);  // until the tags come round again
    return first;
  }
};""",
}


@pytest.mark.parametrize("use", UNUSUAL)
def test_paths_that_the_catalogue_does_not_reach_pass_the_cpu_checker(tmp_path, use):
    path = tmp_path / "unusual.cuh"
    path.write_text(f"// type: Barrier\n// backends: cuda hip host\n{UNUSUAL[use]}")
    verdict = bl.check(path, on="cpu")
    assert verdict, str(verdict)
