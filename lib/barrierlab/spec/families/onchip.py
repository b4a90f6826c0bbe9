"""What the block, hand-off, pipeline and cluster families share."""

from collections.abc import Mapping
from dataclasses import replace

from ..axes import Axis, Value, upto
from ..card import Card, Shape
from ..errors import Unsupported
from .base import Family, Point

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
    axes: Mapping[str, Axis] = {
        "busy_ops": Axis(upto(1 << 16, step=64)),  # multiply-adds per round, by a working warp
        "shared_traffic": Axis(words=("none", "reads")),  # what another block on the SM does
    }
    defaults: Mapping[str, Value] = {
        **{name: value for name, value in Family.defaults.items() if name != "threads"},
        "busy_ops": 0,
    }

    def trial_type(self, point: Point, *arguments: object) -> str:
        load = with_arguments("bl::harness::SmLoad", point["busy_ops"], _has_shared_traffic(point))
        return with_arguments(self.trial, *arguments, load)

    def with_shared_traffic(self, shape: Shape, point: Point, card: Card) -> Shape:
        """Adds any blocks that make shared-memory traffic: exactly two blocks then fill each SM."""
        if shape.shared_bytes > card.shared_bytes_per_block:
            room = card.shared_bytes_per_block
            raise Unsupported(
                f"needs {shape.shared_bytes} B of shared memory; a block has {room} B"
            )
        if not _has_shared_traffic(point):
            return shape
        if shape.blocks > 1:
            raise Unsupported("shared_traffic needs the barrier to be in one block")
        over_a_third = card.shared_bytes_per_block * 2 // 5
        return replace(
            shape, blocks=2 * card.sm_count, shared_bytes=max(shape.shared_bytes, over_a_third)
        )


def _has_shared_traffic(point: Point) -> bool:
    return bool(point.get("shared_traffic", "none") != "none")
