"""A producer warpgroup passes tiles to consumer warps through a ring. Times are for one tile."""

from .base import Axis, Card, Point, Shape, Unsupported, common, upto
from .onchip import ONE_BLOCK_AXES, WARP, WARPGROUP, OnChip, with_arguments

# What each block cycles through: a few tiles, twice any L1, or, over all SMs, several times any L2.
_SOURCE_BYTES = {"l1": 0, "l2": 1 << 19, "dram": 1 << 22}


class Pipeline(OnChip):
    baseline = "pipeline/stores"
    participants_are = "consumer warps"
    use_case, usual_size, sizes = "A producer and its consumers", 4, (4,)
    axes = ONE_BLOCK_AXES | common(payload_bytes=4096)
    axes["stages"] = Axis(upto(32, 1), default=4)  # tiles that the ring holds
    axes["source"] = Axis(words=(*_SOURCE_BYTES,), default="l2")  # "dram" runs on every SM

    def complete(self, point: Point) -> Point:
        return {**point, "threads": WARPGROUP + WARP * point["participants"]}

    def shape(self, point: Point, card: Card) -> Shape:
        tile, cluster = point["payload_bytes"], point.get("cluster_blocks", 0)
        if tile == 0 or tile % 16:
            raise Unsupported(f"a tile's byte count must be a positive multiple of 16, not {tile}")
        blocks = _rings(point, card) if point["source"] == "dram" else max(cluster, 1)
        # Two barriers per stage, and room to align; a ring that crosses blocks also has an outbox.
        ring = (point["stages"] * (tile + 16) + 128) * (2 if cluster else 1)
        shape = Shape(blocks, point["threads"], blocks * _tiles(point) * tile, ring, cluster)
        return self.with_shared_traffic(shape, point, card)

    def subject(self, barrier: str, point: Point) -> str:
        tile, cluster = point["payload_bytes"], point.get("cluster_blocks", 1)
        ring = with_arguments(barrier, point["stages"], tile)
        sizes = point["participants"], tile, _tiles(point), cluster
        return self.trial_type(point, ring, *sizes, point["source"] == "dram")

    def figures(self, point: Point, card: Card, median_ns: float) -> dict[str, float]:
        return {"gb_per_s": _rings(point, card) * point["payload_bytes"] / median_ns}


def _rings(point: Point, card: Card) -> int:
    """How many rings the bandwidth is of."""
    whole_clusters: int = card.sm_count - card.sm_count % point.get("cluster_blocks", 1)
    return whole_clusters if point["source"] == "dram" else 1


def _tiles(point: Point) -> int:
    """More than the ring holds, so that a stage's old tile never passes for its new one."""
    return int(max(_SOURCE_BYTES[point["source"]] // point["payload_bytes"], point["stages"] + 1))
