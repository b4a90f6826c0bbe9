"""What a float sum should be, for the CPU and the GPU tests alike."""

from fractions import Fraction

import numpy as np


def awkward_terms(dtype):
    info, inf, nan = np.finfo(dtype), np.inf, np.nan
    big, tiny = info.max, info.smallest_subnormal
    cases = [
        [-0.0], [0.0, -0.0], [1, -1], [nan, 1], [inf, 1], [-inf, 1], [inf, -inf],
        [tiny, tiny, tiny], [info.smallest_normal, -tiny], [big, big], [big, big, -big],
        [big, big, -inf], [big, tiny, -big], [1e30, 1, -1e30], [big, 1, -big, -1, tiny],
    ]  # fmt: skip
    return [np.array(case, dtype) for case in cases]


def assert_sum_is_right(got, terms):
    """Within the documented bound, and to the last digits wherever the sum is tiny."""
    dtype = terms.dtype.type
    special = terms[~np.isfinite(terms)]
    if special.size:
        with np.errstate(invalid="ignore"):
            np.testing.assert_equal(got, special.sum())
        return
    nonzero = [Fraction(float(term)) for term in terms[terms != 0]]
    exact, info = sum(nonzero, Fraction()), np.finfo(dtype)
    if exact == 0:
        assert got == 0
        assert np.signbit(got) == np.signbit(terms).all()
        return
    ulp = max(abs(exact) * Fraction(float(info.eps)), Fraction(float(info.smallest_subnormal)))
    bound = 2 * ulp
    if abs(exact) >= max(map(abs, nonzero)) / 64:
        bound += sum(map(abs, nonzero)) / 2 ** (38 if dtype is np.float32 else 47)
    if np.isinf(got):
        assert (got > 0) == (exact > 0)
        assert abs(exact) + bound > Fraction(float(info.max))
    else:
        assert abs(Fraction(float(got)) - exact) <= bound, (got, terms)
