"""What the block, hand-off, pipeline and cluster families share."""

from dataclasses import replace

from .base import Axis, Card, Family, Point, Shape, Unsupported, common, upto

WARP, WARPGROUP = 32, 128


def with_arguments(template: str, *arguments: object) -> str:
    """A C++ type with further template arguments, after any tunables that it has."""
    template = template.removesuffix("<>")
    opening = f"{template[:-1]}, " if template.endswith(">") else f"{template}<"
    spelt = (str(a).lower() if isinstance(a, bool) else str(a) for a in arguments)
    return f"{opening}{', '.join(spelt)}>"


class OnChip(Family):
    """Its trials take their axes as template arguments, so that a round holds nothing needless."""

    scope = "block"
    axes = common("payload_bytes", "skew_ns", "skew_pattern", "traffic")
    axes["busy_ops"] = Axis(upto(1 << 16, step=64))  # multiply-adds per round, by a working warp

    def trial_type(self, point: Point, *arguments: object) -> str:
        load = with_arguments("bl::harness::SmLoad", point["busy_ops"], _has_shared_traffic(point))
        return with_arguments(self.trial_class, *arguments, load)

    def with_shared_traffic(self, shape: Shape, point: Point, card: Card) -> Shape:
        """Adds any blocks that make shared-memory traffic: exactly two blocks then fill each SM."""
        if (needed := shape.shared_bytes) > (room := card.shared_bytes_per_block):
            raise Unsupported(f"needs {needed} B of shared memory; a block has {room} B")
        if not _has_shared_traffic(point):
            return shape
        if shape.blocks > 1:
            raise Unsupported("shared_traffic needs the barrier to be in one block")
        over_a_third = room * 2 // 5
        return replace(shape, blocks=2 * card.sm_count, shared_bytes=max(needed, over_a_third))


def _has_shared_traffic(point: Point) -> bool:
    return bool(point.get("shared_traffic", "none") != "none")


# A family within one block can have another block on its SM that reads shared memory.
ONE_BLOCK_AXES = OnChip.axes | {"shared_traffic": Axis(words=("none", "reads"))}
