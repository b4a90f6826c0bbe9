"""Putting what the harness saw into words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# By the value of `Violation` in harness/run.cuh.
_MESSAGES = {
    1: "early release: participant {participant} left round {round} before {peer} had entered it",
    2: "stale data: after round {round}, participant {participant} read {seen:#x} "
    "where {peer} had written {expected:#x}",
    3: "wrong result: in round {round}, participant {participant} got {seen:#x}, not {expected:#x}",
    4: "out of order: in round {round}, participant {participant} saw turn {seen}, not {expected}",
    5: "stale data: in a timed round, block {participant} read other data than was written",
}


def describe_fault(fault: Mapping[str, Any]) -> str:
    return _MESSAGES[int(fault["kind"])].format_map(fault)


def describe_hang(progress: np.ndarray) -> str:
    """Names the participant that is furthest behind, from the rounds that each has entered."""
    last = int(progress.argmin())
    if progress[last] == 0:
        return f"participant {last} never entered round 0"
    return f"participant {last} is stuck in round {progress[last] - 1}"
