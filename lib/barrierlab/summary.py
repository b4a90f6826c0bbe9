"""The statistics of a point's samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

# Sampling stops at the first of these counts at which every contender's median has settled.
SAMPLE_COUNTS = (11, 21, 31)
SETTLED, NOISY = 0.01, 0.05


def median_margin(q1: Any, q3: Any, samples: Any) -> Any:
    """Half the width of a median's 95% interval: a box plot's notch."""
    return 1.58 * (q3 - q1) / np.sqrt(samples)


def is_settled(times_ns: Sequence[float], within: float = SETTLED) -> bool:
    q1, median, q3 = np.percentile(times_ns, [25, 50, 75])
    return bool(median_margin(q1, q3, len(times_ns)) <= within * median)


def spread(times_ns: Sequence[float]) -> dict[str, Any]:
    """The outcome columns that any list of timings gives."""
    q1, median, q3 = np.percentile(times_ns, [25, 50, 75])
    quartiles = {"median_ns": median, "q1_ns": q1, "q3_ns": q3}
    note = "" if is_settled(times_ns, NOISY) else "noisy"
    return {"status": "ok", "samples": len(times_ns), **quartiles, "note": note}
