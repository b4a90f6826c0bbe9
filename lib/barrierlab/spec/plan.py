"""From the barriers and axes that a user names to the list of points."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .axes import AXES, Axis, Value, upto
from .card import Card, Shape, cuda_target
from .catalogue import Header
from .errors import LabError, Unsupported
from .families import Point

MAX_POINTS, TRAFFIC_THREADS = 1_000_000, 256


@dataclass(frozen=True)
class Task:
    """One barrier at one point, with a value for every axis and tunable that it has."""

    header: Header
    point: Point

    def shape(self, card: Card) -> Shape:
        """The launch, or Unsupported with the reason why this card cannot run it."""
        header, count = self.header, self.point["participants"]
        if card.backend not in header.backends:
            raise Unsupported(f"has no {card.backend.upper()} back end")
        if card.backend == "cuda" and card.arch < header.min_arch:
            raise Unsupported(f"needs {cuda_target(header.min_arch)}; this card is {card.target}")
        if count not in header.participants:
            limits = f"{header.participants[0]} to {header.participants[-1]}"
            raise Unsupported(f"takes {limits} {header.family.participants_are}, not {count}")
        if header.orders == "nothing" and self.point["payload_bytes"]:
            raise Unsupported("orders no memory, so it cannot pass a payload")
        if self.is_whole_launch and self.point.get("grids", 1) > 1:
            raise Unsupported("a whole launch is timed for one grid at a time")
        if self.is_whole_launch and header.zeroed != "once":
            raise Unsupported("its state must be zeroed before each launch, which is not timed")
        if self.is_whole_launch and self.point["traffic"] != "none":
            raise Unsupported("each sample is a new graph, which cannot be made beside traffic")
        if self.point.get("dimensions", 1) > header.dimensions:
            raise Unsupported(f"declares `dimensions: {header.dimensions}`")
        if header.needs == "nvshmem" and self.point.get("transport", "nvshmem") != "nvshmem":
            raise Unsupported("runs only with transport='nvshmem'")
        return header.family.shape(self.point, card)

    def run_fields(self, clock_mhz: int) -> dict[str, int]:
        """The fields of `harness::Run` that the point decides."""
        point = self.point
        return {
            "participants": point["participants"],
            "payload_bytes": point["payload_bytes"],
            "skew_cycles": point["skew_ns"] * clock_mhz // 1000,
            "skew_pattern": AXES["skew_pattern"].number(point["skew_pattern"]),
            "work_cycles": point.get("work_ns", 0) * clock_mhz // 1000,
            "orders_memory": self.header.orders != "nothing",
            "orders_only_shared": self.header.orders == "shared memory",
        }

    @property
    def is_whole_launch(self) -> bool:
        return bool(self.point.get("rounds_per_launch", "steady") != "steady")

    def traffic_blocks(self, card: Card) -> int:
        """How many of this task's blocks the background traffic displaces."""
        per_sm = math.ceil(TRAFFIC_THREADS / self.point["threads"])
        return 0 if self.point["traffic"] == "none" else card.sm_count * per_sm

    def macros(self, card: Card | None) -> dict[str, int]:
        """What the harness fixes at compile time. With no card, it fits full occupancy."""
        point, payload = self.point, self.point["payload_bytes"]
        per_sm, max_threads = 2, 1024
        if card:
            blocks = self.shape(card).blocks * point.get("grids", 1) + self.traffic_blocks(card)
            if blocks <= replace(card, threads_per_sm=1024).resident_blocks(point["threads"]):
                per_sm = 1
            # A thread that moves over 32 bytes may need over 64 registers, and here has them.
            if blocks <= card.sm_count and payload > 32 * point["threads"]:
                max_threads = point["threads"]
        return {
            "BL_PAYLOAD_BYTES": payload,
            "BL_PAYLOAD_THREADS": point["threads"] if payload else 0,
            "BL_SKEWED": point["skew_ns"] > 0,
            "BL_WORKS": point.get("work_ns", 0) > 0,
            "BL_WHOLE_LAUNCH": self.is_whole_launch,
            "BL_MAX_THREADS": max_threads,
            "BL_LARGEST_BLOCKS_PER_SM": per_sm,
        }

    def subject(self) -> str:
        """The C++ type that the harness loops over."""
        return self.header.family.subject(self.header.instance(self.point), self.point)


def task_at(header: Header, values: Point) -> Task:
    """The task at these values, with defaults for the rest."""
    tunables = {name: choices[0] for name, choices in header.tunables.items()}
    point = {**header.family.defaults, **tunables, **values}
    if each := header.family.threads_per_participant:
        point["threads"] = header.family.other_threads + each * point["participants"]
    return Task(header, point)


def axes_of(header: Header) -> dict[str, Axis]:
    known = {**AXES, **header.family.axes}
    axes = {name: known[name] for name in ("participants", *header.family.defaults)}
    for name, choices in header.tunables.items():
        words = tuple(choice for choice in choices if isinstance(choice, str))
        axes[name] = known.get(name, Axis(() if words else upto(1 << 30), words))
    return axes


def parse_axes(headers: Sequence[Header], given: Mapping[str, object]) -> dict[str, list[Value]]:
    """Each axis's values, checked. An axis given as None keeps its default."""
    axes: dict[str, Axis] = {}
    for header in headers:
        for name, axis in axes_of(header).items():
            words = axes[name].words if name in axes else ()
            axes[name] = Axis(axis.numbers, tuple(dict.fromkeys(words + axis.words)))
    if unknown := [name for name in given if name not in axes]:
        raise LabError(f"unknown axis {unknown[0]!r}; these barriers take: {', '.join(axes)}")
    return {name: axes[name].parse(name, raw) for name, raw in given.items() if raw is not None}


def plan(headers: Sequence[Header], axes: Mapping[str, list[Value]], card: Card) -> list[Task]:
    """Every combination. A barrier is run once along an axis that it does not have."""
    tasks: dict[object, Task] = {}
    for header in headers:
        has = axes_of(header)
        own: dict[str, Sequence[Value]] = {
            "participants": header.family.default_participants(card),
            **{name: values for name, values in axes.items() if name in has},
        }
        if len(tasks) + math.prod(map(len, own.values())) > MAX_POINTS:
            raise LabError(f"the sweep has more than {MAX_POINTS:,} points: split it")
        for values in itertools.product(*own.values()):
            task = task_at(header, dict(zip(own, values, strict=True)))
            tasks[header.name, *sorted(task.point.items())] = task
    return list(tasks.values())
