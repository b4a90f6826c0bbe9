"""What the lib must know of a family: its harness, its axes and its launch shape."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..axes import AXES, Axis, Value
from ..card import Card
from ..sources import struct_dtype
from ..worker import WORKER, Host

Point = Mapping[str, Any]


@dataclass(frozen=True)
class Shape:
    """One launch. `cluster` is blocks a cluster, or 0; `payload_bytes` sizes `Run::payload`."""

    blocks: int
    threads: int
    payload_bytes: int = 0
    shared_bytes: int = 0
    cluster: int = 0
    # How `blocks` and `threads` are folded into a second and third dimension.
    grid_yz: tuple[int, int] = (1, 1)
    block_yz: tuple[int, int] = (1, 1)


def _fold(count: int, dimensions: int) -> tuple[int, int]:
    """The y and z extents that make `count` most nearly a square or a cube."""
    extents = [1, 1]
    for index in range(dimensions - 1):
        side = round(count ** (1 / (dimensions - index)))
        extents[index] = max(n for n in range(1, side + 1) if count % n == 0)
        count //= extents[index]
    return extents[0], extents[1]


class Family:
    """A folder of kernels/, whose trial is `bl::harness::<trial>` in `harness/<name>.cuh`."""

    name: str
    trial: str
    baseline: str
    participants_are = "blocks"
    # The class that launches its trials inside the worker.
    runner = "barrierlab.gpu.runner:Runner"
    launch_bounds = "__launch_bounds__(1024)"
    # Axes that only this family has. Those named in the trial's `Axes` reach it at run time.
    axes: Mapping[str, Axis] = {}
    # Every axis that applies, `participants` aside, with its default.
    defaults: Mapping[str, Value] = {
        "threads": 256,
        "payload_bytes": 0,
        "skew_ns": 0,
        "skew_pattern": "straggler",
        "traffic": "none",
    }

    @property
    def harness(self) -> str:
        return f"harness/{self.name}.cuh"

    @property
    def includes(self) -> tuple[str, ...]:
        """The family's harness, then the file with its GPU entry points."""
        return (self.harness, "harness/kernels.cuh")

    def default_participants(self, card: Card) -> list[int]:
        return [card.sm_count]

    def settle(self, point: Point) -> Point:
        """The point with any axis that follows from the others filled in."""
        return point

    def shape(self, point: Point, card: Card) -> Shape:
        """Raises Unsupported for a point that the family cannot run."""
        blocks, threads = point["participants"], point["threads"]
        dimensions = point.get("dimensions", 1)
        return Shape(
            blocks,
            threads,
            payload_bytes=2 * blocks * max(point["payload_bytes"], 4 * threads),
            grid_yz=_fold(blocks, dimensions),
            block_yz=_fold(threads, dimensions),
        )

    def admit(self, needs: str, point: Point) -> None:
        """Raises Unsupported if a header that `needs` this library cannot run at the point."""

    def needs(self, point: Point) -> str:
        """An optional library that the point needs, whatever the header."""
        return ""

    def defines(self, point: Point) -> tuple[str, ...]:
        """Macros that the harness is compiled with."""
        return ()

    def worker(self, point: Point) -> Host:
        """The process or processes in which the point runs."""
        return WORKER

    def peers(self, point: Point) -> str:
        """How the participants are connected, for the record."""
        return "blocks of one GPU"

    def subject(self, barrier: str, point: Point) -> str:
        """The trial's C++ type, for the barrier's C++ type."""
        return f"bl::harness::{self.trial}<{barrier}>"

    def run_time_axes(self, point: Point) -> dict[str, int]:
        """The fields of the trial's `Axes`. A word is passed as its index in the axis."""
        fields = struct_dtype(self.harness, "Axes").names or ()
        known = {**AXES, **self.axes}
        return {name: known[name].number(point[name]) for name in fields if name != "none"}

    def is_loaded(self, point: Point) -> bool:
        """Whether a timed round holds anything but the barrier."""
        return any(point.get(axis) for axis in ("payload_bytes", "skew_ns", "work_ns"))

    def figures(self, point: Point, card: Card, median_ns: float) -> dict[str, float]:
        """Further columns that follow from the time, such as `gb_per_s`."""
        return {}

    def examples(self) -> list[Point]:
        """Small, awkward points for the checkers. Unnamed axes take their defaults."""
        return [
            {"participants": 2, "threads": 64},
            {"participants": 3, "threads": 40},
            {"participants": 1, "threads": 64},
            {"participants": 5, "threads": 32},
        ]
