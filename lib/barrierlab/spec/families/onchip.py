"""Families that meet through shared memory: within one block, or within one cluster."""

from dataclasses import replace

from .base import Axis, Card, Family, Point, Shape, Unsupported, common, upto

WARP, WARPGROUP = 32, 128
MAX_CLUSTER = 16
# Out of order, so that a hand-off that mistakes a group for its id is caught.
_IDS = {
    "user": ("bl::UserIds", (6, 4, 7, 0, 2, 5, 1, 3)),
    "reserved": ("bl::ReservedIds", (6, 4, 1, 15, 2, 7, 3, 5)),
}
# What a pipeline cycles through: a few tiles, twice any L1, or, over all SMs, several times any L2.
_SOURCE_BYTES = {"l1": 0, "l2": 1 << 19, "dram": 1 << 22}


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
        has_traffic = point.get("shared_traffic") == "reads"
        load = with_arguments("bl::harness::SmLoad", point["busy_ops"], has_traffic)
        return with_arguments(self.trial_class, *arguments, load)

    def with_shared_traffic(self, shape: Shape, point: Point, card: Card) -> Shape:
        """Adds any blocks that make shared-memory traffic: exactly two blocks then fill each SM."""
        if (needed := shape.shared_bytes) > (room := card.shared_bytes_per_block):
            raise Unsupported(f"needs {needed} B of shared memory; a block has {room} B")
        if point.get("shared_traffic") != "reads":
            return shape
        if shape.blocks > 1:
            raise Unsupported("shared_traffic needs the barrier to be in one block")
        over_a_third = room * 2 // 5
        return replace(shape, blocks=2 * card.sm_count, shared_bytes=max(needed, over_a_third))


# A family within one block can have another block on its SM that reads shared memory.
ONE_BLOCK_AXES = OnChip.axes | {"shared_traffic": Axis(words=("none", "reads"))}


class Block(OnChip):
    """The threads of one block meet, all together or in groups of warps."""

    baseline = "block/syncthreads"
    has_choice_of_ordering = True
    participants_are = "threads"
    threads_per_participant = 1
    use_case, usual_size, sizes = "Threads of a block", 256, (64, 256, 1024)
    # The threads form equal `groups`, each with its own barrier.
    axes = ONE_BLOCK_AXES | common("work_ns") | {"groups": Axis(upto(8, 1))}

    def shape(self, point: Point, card: Card) -> Shape:
        threads, groups = point["threads"], point["groups"]
        if groups > 1 and threads % (groups * card.warp_size):
            raise Unsupported(f"{threads} threads do not make {groups} groups of whole warps")
        shape = Shape(1, threads, shared_bytes=2 * threads * max(point["payload_bytes"], 4))
        return self.with_shared_traffic(shape, point, card)

    def subject(self, barrier: str, point: Point) -> str:
        return self.trial_type(point, barrier, point["threads"], point["groups"])


class Handoff(OnChip):
    """Warpgroups take turns, in order and one at a time. Times are per hand-off."""

    baseline = "handoff/notify_all"
    participants_are = "warpgroups"
    threads_per_participant = WARPGROUP
    use_case, usual_size, sizes = "Warpgroups, taking turns", 8, (2, 4, 8)
    axes = ONE_BLOCK_AXES | {
        "ids": Axis(words=tuple(_IDS)),  # which named barriers the groups wait on
        "tile_turns": Axis(upto(1024)),  # turns between a set-up and its drain; 0 for all
    }

    def shape(self, point: Point, card: Card) -> Shape:
        slots = point["participants"] * max(point["payload_bytes"], 4 * WARPGROUP)
        return self.with_shared_traffic(Shape(1, point["threads"], shared_bytes=slots), point, card)

    def subject(self, barrier: str, point: Point) -> str:
        groups, (kind, ids) = point["participants"], _IDS[point["ids"]]
        turns = with_arguments(barrier, with_arguments(kind, *ids[:groups]))
        return self.trial_type(point, turns, groups, point["tile_turns"])

    def uses_per_round(self, point: Point) -> int:
        return int(point["participants"])


class Pipeline(OnChip):
    """A producer warpgroup passes tiles to consumer warps through a ring. Times are per tile."""

    baseline = "pipeline/stores"
    participants_are = "consumer warps"
    threads_per_participant, other_threads = WARP, WARPGROUP
    use_case, usual_size, sizes = "A producer and its consumers", 4, (4,)
    axes = ONE_BLOCK_AXES | common(payload_bytes=4096)
    axes["stages"] = Axis(upto(32, 1), default=4)  # tiles that the ring holds
    axes["source"] = Axis(words=(*_SOURCE_BYTES,), default="l2")  # "dram" runs on every SM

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


class Cluster(OnChip):
    """The blocks of a cluster meet, and read each other's shared memory."""

    baseline = "cluster/cooperative"
    scope = "cluster"
    has_choice_of_ordering = True
    # Without the attribute, each arrive and wait first asks whether the launch has clusters.
    launch_bounds = f"{OnChip.launch_bounds} __cluster_dims__()"
    use_case, usual_size, sizes = "Blocks of a cluster", 8, (2, 8)
    # Several `clusters` run at once, each with its own barrier.
    axes = OnChip.axes | common("work_ns", threads=256) | {"clusters": Axis(upto(4096, 1))}

    def shape(self, point: Point, card: Card) -> Shape:
        size, threads = point["participants"], point["threads"]
        if size > MAX_CLUSTER:
            raise Unsupported(f"a cluster has at most {MAX_CLUSTER} blocks, not {size}")
        halves = 2 * max(point["payload_bytes"], 4 * threads)
        shape = Shape(size * point["clusters"], threads, shared_bytes=halves, cluster=size)
        return self.with_shared_traffic(shape, point, card)

    def subject(self, barrier: str, point: Point) -> str:
        return self.trial_type(point, barrier, point["threads"])
