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
CROWDED = {
    "grid": '#include "grid/tuned.cuh"\nusing Crowded = bl::grid::Meeting<true, 3>;',
    "allreduce": '#include "allreduce/tuned.cuh"\n'
    "template <class> using Route = bl::CountedSum<3>;\n"
    "using Crowded = bl::Reduction<int, bl::sum, Route>;",
}


@pytest.mark.parametrize("family", CROWDED)
def test_the_sharded_paths_pass_the_cpu_checker(tmp_path, family):
    path = tmp_path / "crowded.cuh"
    declared = f"// family: {family}\n// type: Crowded\n// backends: cuda hip host\n"
    path.write_text(declared + CROWDED[family])
    assert "pass: no violation" in str(bl.check(path, on="cpu"))
