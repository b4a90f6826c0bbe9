"""The PEs of a team meet over a transport: blocks of one GPU, GPUs of one node, or many nodes."""

from .base import Axis, Card, Family, Point, Shape, Unsupported, upto
from .onchip import with_arguments

MAX_BLOCK_PES = 1024


def nth_team(point: Point, index: int) -> range:
    """The PEs of one of the point's teams, which interleave `stride` at a time."""
    span = point["stride"] * point["participants"]
    group, place = divmod(index, point["stride"])
    first = point["first"] + group * span + place
    return range(first, first + span, point["stride"])


def world_size(point: Point) -> int:
    """The fewest PEs that hold all the teams."""
    return nth_team(point, point["teams"] - 1)[-1] + 1


def _room(count: int, least: int) -> int:
    """Rounds up, so that neighbouring points share one compiled kernel."""
    return max(least, 1 << (count - 1).bit_length())


class Team(Family):
    baseline = "team/any_to_any"  # the fastest of the source protocols in a small team
    has_choice_of_ordering = True
    participants_are = "PEs"
    scope = "system"
    use_case, usual_size, sizes = "A team of PEs (here, blocks of one GPU)", 8, (2, 8, 0)
    axes = Family.axes | {
        "transport": Axis(words=("blocks", "ipc", "nvshmem")),  # what the PEs are
        "first": Axis(upto(65535)),  # the first PE of the first team
        "stride": Axis(upto(65535, 1)),  # distance between a team's PEs
        "teams": Axis(upto(65535, 1)),  # teams at once, each with its own barrier
        "caller": Axis(words=("thread", "wave", "workgroup"), default="workgroup"),
        "operation": Axis(words=("sync", "barrier")),  # whether puts are first completed
    }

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
        linked = with_arguments(name, f"{world}::Link", caller, *filter(None, [tunables]))
        operation = f"bl::harness::Operation::{point['operation']}"
        words = _room(point["payload_bytes"] // 4, 1024)
        return with_arguments(self.trial_class, linked, world, caller, operation, words)
