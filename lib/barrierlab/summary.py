"""From a point's samples to its row of figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .card import Card
from .plan import Trial

# Sampling stops at the first of these counts at which every contender's median has settled.
SAMPLE_COUNTS = (11, 21, 31)
SETTLED, NOISY, CLOCK_MOVED = 0.01, 0.05, 0.02


@dataclass(frozen=True)
class Reading:
    """One timed launch. Times are for one round."""

    ns: float
    cycles: float
    setup_cycles: float = np.nan
    traffic_per_ns: float = 0.0


def median_margin(q1: Any, q3: Any, samples: Any) -> Any:
    """Half the width of a median's 95% interval: a box plot's notch."""
    return 1.58 * (q3 - q1) / np.sqrt(samples)


def _relative_margin(times: Sequence[float]) -> float:
    q1, median, q3 = np.percentile(times, [25, 50, 75])
    return float(median_margin(q1, q3, len(times)) / median)


def is_settled(readings: Sequence[Reading]) -> bool:
    return _relative_margin([reading.ns for reading in readings]) < SETTLED


def spread(times_ns: Sequence[float]) -> dict[str, Any]:
    """The outcome columns that any list of timings gives."""
    q1, median, q3 = np.percentile(times_ns, [25, 50, 75])
    return {
        "status": "ok",
        "samples": len(times_ns),
        "median_ns": median,
        "q1_ns": q1,
        "q3_ns": q3,
        "note": "noisy" if _relative_margin(times_ns) > NOISY else "",
    }


def summarise(
    trial: Trial, card: Card, readings: Sequence[Reading], round_cycles: np.ndarray
) -> dict[str, Any]:
    row = spread([reading.ns for reading in readings])
    cycles_q1, cycles, cycles_q3 = np.percentile([r.cycles for r in readings], [25, 50, 75])
    slow, ghz, fast = np.percentile([r.cycles / r.ns for r in readings], [10, 50, 90])
    if (fast - slow) / ghz > CLOCK_MOVED:
        row["note"] = f"{row['note']}; clock moved".lstrip("; ")
    p99_cycles = np.percentile(round_cycles, 99)
    row |= {
        "p99_ns": p99_cycles / ghz,
        "cycles": cycles,
        "iqr_cycles": cycles_q3 - cycles_q1,
        "p99_cycles": p99_cycles,
        "clock_mhz": 1000 * ghz,
        "setup_ns": np.median([r.setup_cycles for r in readings]) / ghz,
    }
    if (traffic := trial.point["traffic"]) != "none":
        per_ns = np.median([r.traffic_per_ns for r in readings])
        row["traffic_rate"] = per_ns * (1000 if traffic == "atomics" else 1)
    return row | trial.header.family.figures(trial.point, card, row["median_ns"])
