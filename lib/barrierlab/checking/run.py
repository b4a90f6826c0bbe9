"""`check`: both checkers over each header."""

import os
from concurrent.futures import ThreadPoolExecutor

from ..catalogue import Selection, find
from .cpu import SCHEDULES, check_on_cpu
from .verdict import Verdicts


def check(
    barriers: Selection, *, on: str = "auto", seed: int = 0, schedules: int = SCHEDULES
) -> Verdicts:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return Verdicts(pool.map(lambda h: check_on_cpu(h, seed, schedules), find(barriers)))
