"""The most that the card's memory delivers to the driver's own copy."""

from typing import Any

from .worker import WORKER


def measure() -> list[dict[str, Any]]:
    """One row, whose `gb_per_s` counts the bytes read and the bytes written."""
    return [WORKER.call("barrierlab.gpu.copy_ceiling:time_copy")]
