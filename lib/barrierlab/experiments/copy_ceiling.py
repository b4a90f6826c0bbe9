"""The most that the card's memory delivers to the driver's own copy."""

from functools import partial

from ..run.gpu import gpu
from ..run.hardware import require_gpu
from ..run.sampling import Contender, Row, compare_on_gpu
from .events import timed

_COPIES = 4  # per sample, so that the launch of each but the first is hidden


class Copy(Contender):
    def __init__(self, size: int) -> None:
        self._size, self._source, self._target = size, gpu().allocate(size), gpu().allocate(size)

    def sample(self, turn: int) -> float:
        on = gpu().stream()

        def queue() -> None:
            for _ in range(_COPIES):
                gpu().copy(self._target.ptr, self._source.ptr, self._size, on)

        return timed(on, queue)() / _COPIES


def measure() -> list[Row]:
    """One row, for far more than the L2 holds. Its `gb_per_s` counts reads and writes."""
    size = max(10 * require_gpu().l2_bytes, 1 << 29)
    point = {"barrier": "floor/copy", "participants": 1, "threads": 0, "payload_bytes": size}
    (row,) = compare_on_gpu([(point | {"skew_ns": 0}, partial(Copy, size))])
    return [row | {"gb_per_s": 2 * size / row.get("median_ns", float("nan"))}]
