"""What the lib must know of a family: its harness, its axes, its launch shape and its traits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..axes import Axis, common, upto
from ..card import Card, Shape
from ..errors import Unsupported
from ..sources import filled, struct_dtype

__all__ = ["Axis", "Card", "Family", "Point", "Shape", "Unsupported", "common", "upto"]

Point = Mapping[str, Any]
FAMILIES: dict[str, "Family"] = {}


def _fold(count: int, dimensions: int) -> tuple[int, int]:
    """The y and z extents that make `count` most nearly a square or a cube."""
    extents = [1, 1]
    for index in range(dimensions - 1):
        side = round(count ** (1 / (dimensions - index)))
        extents[index] = max(n for n in range(1, side + 1) if count % n == 0)
        count //= extents[index]
    return extents[0], extents[1]


class Family:
    """`Grid` has its baseline in kernels/grid/, so its trial is harness/grid.cuh's GridTrial."""

    baseline: str
    # Its row on the report's first page: who takes part, and how many. 0 is one per SM.
    use_case: str
    usual_size = 0
    # The participants of a sweep that names none.
    sizes: tuple[int, ...] = (0,)
    # What figures call the participants. Code asks the traits below.
    participants_are = "blocks"
    # Where the participants are parts of one block, its size follows from their number.
    threads_per_participant = 0
    other_threads = 0
    # The smallest that holds all participants: "block", "cluster", "grid" or "system".
    scope = "grid"
    is_kernel_boundary = False
    # Whether users choose how much is ordered, so that each ordering gets a recommendation.
    has_choice_of_ordering = False
    # Holds a kernel to 32 registers only where an SM must take more than 1,024 of its threads.
    launch_bounds = "__launch_bounds__(BL_MAX_THREADS, BL_LARGEST_BLOCKS_PER_SM)"
    # Every axis but `participants`. Those named in the trial's `Axes` reach it at run time.
    axes = common("payload_bytes", "skew_ns", "skew_pattern", "traffic", threads=256)

    def __init_subclass__(cls) -> None:
        if "baseline" in vars(cls):
            family = cls()
            FAMILIES[family.name] = family

    def __init__(self) -> None:
        self.name = self.baseline.partition("/")[0]
        self.harness = f"harness/{self.name}.cuh"
        self.entry_points = f"harness/{'launch_' if self.is_kernel_boundary else ''}kernels.cuh"
        self.trial_class = f"bl::harness::{type(self).__name__}Trial"
        self.defaults = {n: a.default or (a.words or a.numbers)[0] for n, a in self.axes.items()}

    def headline(self, card: Card) -> dict[str, int]:
        return {self.use_case: self.usual_size or card.sm_count}

    def default_participants(self, card: Card) -> list[int]:
        return sorted({size or card.sm_count for size in self.sizes})

    def shape(self, point: Point, card: Card) -> Shape:
        """Raises Unsupported for a point that the family cannot run."""
        blocks, threads = point["participants"], point["threads"]
        halves = 2 * blocks * max(point["payload_bytes"], 4 * threads)
        grid_yz, block_yz = (_fold(n, point.get("dimensions", 1)) for n in (blocks, threads))
        return Shape(blocks, threads, payload_bytes=halves, grid_yz=grid_yz, block_yz=block_yz)

    def subject(self, barrier: str, point: Point) -> str:
        """The trial's C++ type, for the barrier's C++ type."""
        return f"{self.trial_class}<{barrier}>"

    def run_time_axes(self, point: Point) -> np.ndarray:
        """The trial's struct `Axes`. A word is passed as its index in the axis."""
        dtype = struct_dtype(self.harness, "Axes")
        names = self.axes.keys() & (dtype.names or ())
        return filled(dtype, {name: self.axes[name].number(point[name]) for name in names})

    def uses_per_round(self, point: Point) -> int:
        """How often a round of the harness uses the barrier. Times are for one use."""
        return 1

    def figures(self, point: Point, card: Card, median_ns: float) -> dict[str, float]:
        """Further columns that follow from the time, such as `gb_per_s`."""
        return {}
