"""The PEs of a team meet over a transport: blocks of one GPU, GPUs of one node, or many nodes."""

from collections.abc import Mapping

from ..axes import Axis, Value, upto
from ..card import Card
from ..errors import Unsupported
from ..ranks.job import Job
from ..worker import Host
from .base import Family, Point, Shape

MAX_BLOCK_PES = 1024
_PEERS = {
    "blocks": "blocks of one GPU: protocol cost with no interconnect",
    "ipc": "one process per GPU, over CUDA IPC",
    "nvshmem": "one process per GPU, over NVSHMEM",
}


def nth_team(point: Point, index: int) -> range:
    """The PEs of one of the point's teams, which interleave `stride` at a time."""
    span = point["stride"] * point["participants"]
    group, place = divmod(index, point["stride"])
    first = point["first"] + group * span + place
    return range(first, first + span, point["stride"])


def members(point: Point) -> set[int]:
    return {pe for index in range(point["teams"]) for pe in nth_team(point, index)}


def world_size(point: Point) -> int:
    """The fewest PEs that hold all the teams."""
    return nth_team(point, point["teams"] - 1)[-1] + 1


def _room(count: int, least: int) -> int:
    """Rounds up, so that neighbouring points share one compiled kernel."""
    return max(least, 1 << (count - 1).bit_length())


class Team(Family):
    name = "team"
    trial = "TeamTrial"
    baseline = "team/any_to_any"  # the fastest of the source protocols in a small team
    participants_are = "PEs"
    runner = "barrierlab.gpu.team:runner"
    axes: Mapping[str, Axis] = {
        "transport": Axis(words=tuple(_PEERS)),  # what the PEs are
        "first": Axis(upto(65535)),  # the first PE of the first team
        "stride": Axis(upto(65535, 1)),  # distance between a team's PEs
        "teams": Axis(upto(65535, 1)),  # teams at once, each with its own barrier
        "caller": Axis(words=("thread", "wave", "workgroup")),  # who calls the barrier
        "operation": Axis(words=("sync", "barrier")),  # whether puts are first completed
    }
    defaults: Mapping[str, Value] = {
        **Family.defaults,
        "transport": "blocks",
        "first": 0,
        "stride": 1,
        "teams": 1,
        "caller": "workgroup",
        "operation": "sync",
    }

    def default_participants(self, card: Card) -> list[int]:
        return sorted({2, 8, card.sm_count})

    def peers(self, point: Point) -> str:
        return _PEERS[point["transport"]]

    def worker(self, point: Point) -> Host:
        if point["transport"] == "blocks":
            return super().worker(point)
        return Job(point["transport"], world_size(point))

    def admit(self, needs: str, point: Point) -> None:
        if needs == "nvshmem" and point["transport"] != "nvshmem":
            raise Unsupported("runs only with transport='nvshmem'")
        if needs == "nvshmem" and world_size(point) != point["participants"]:
            raise Unsupported("is wrapped for the world team only")
        if point["transport"] != "blocks":
            Job(point["transport"], world_size(point)).command()

    def needs(self, point: Point) -> str:
        return "nvshmem" if point["transport"] == "nvshmem" else ""

    def defines(self, point: Point) -> tuple[str, ...]:
        return (f"BL_TRANSPORT_{point['transport'].upper()}",)

    def shape(self, point: Point, card: Card) -> Shape:
        if point["transport"] != "blocks":
            return Shape(1, point["threads"])
        if (pes := world_size(point)) > MAX_BLOCK_PES:
            raise Unsupported(
                f"the teams reach PE {pes - 1}, outside a world of at most {MAX_BLOCK_PES} blocks"
            )
        return Shape(pes, point["threads"])

    def subject(self, barrier: str, point: Point) -> str:
        world = "bl::harness::OnRanks"
        if point["transport"] == "blocks":
            world = f"bl::harness::OnBlocks<{_room(world_size(point), 256)}>"
        caller = f"bl::team::{point['caller'].title()}"
        name, _, tunables = barrier.removesuffix(">").partition("<")
        arguments = ", ".join(filter(None, [f"{world}::Link", caller, tunables]))
        return (
            f"bl::harness::{self.trial}<{name}<{arguments}>, {world}, {caller}, "
            f"bl::harness::Operation::{point['operation']}, "
            f"{_room(point['payload_bytes'] // 4, 1024)}>"
        )

    def examples(self) -> list[Point]:
        return [
            {"participants": 2, "threads": 64},
            {"participants": 3, "threads": 72, "stride": 2, "operation": "barrier"},
            {"participants": 3, "threads": 8, "stride": 2, "teams": 2, "caller": "wave"},
            {"participants": 6, "threads": 2, "first": 1, "caller": "thread"},
            {"participants": 1, "threads": 32},
            {"participants": 18, "threads": 1, "caller": "thread"},
        ]


FAMILY = Team()
