"""Small, awkward points at which a family is checked. Unnamed axes take their defaults."""

from ..spec.families import Family, Point

# For every family that has no list below.
_USUAL: list[Point] = [
    {"participants": blocks, "threads": threads}
    for blocks, threads in ((2, 64), (3, 40), (1, 64), (5, 32))
]
_ALLGATHER: list[Point] = [
    {"participants": 3, "threads": 64},
    {"participants": 5, "threads": 64, "dtype": "uint16", "payload_bytes": 12},
    {"participants": 2, "threads": 64, "dtype": "uint64", "payload_bytes": 2112},
]
_ALLREDUCE: list[Point] = [
    {"participants": 3, "threads": 64},
    {"participants": 3, "threads": 128, "dtype": "int32"},
    {"participants": 2, "threads": 64, "dtype": "float64", "op": "exact_sum"},
    {"participants": 5, "threads": 64, "dtype": "uint64"},
    {"participants": 3, "threads": 64, "dtype": "float32x8"},
    {"participants": 2, "threads": 320, "op": "argmin"},
]
POINTS: dict[str, list[Point]] = {
    "allgather": _ALLGATHER,
    "allreduce": _ALLREDUCE,
    "block": [
        {"participants": 64},
        {"participants": 40},
        {"participants": 128, "groups": 2},
        {"participants": 1},
    ],
    "cluster": [
        {"participants": 2, "threads": 64},
        {"participants": 3, "threads": 34},
        {"participants": 2, "threads": 32, "clusters": 2},
    ],
    "cluster_allreduce": _ALLREDUCE,
    "dependency": [*_USUAL, {"participants": 5, "threads": 40, "splits": 5, "waiters": 2}],
    "exchange": [{"participants": 3, "threads": 40, "payload_bytes": 200}, *_USUAL],
    "handoff": [{"participants": 2}, {"participants": 3, "ids": "reserved"}],
    "launch_allgather": _ALLGATHER[:1],
    "pipeline": [
        {"participants": 2, "stages": 2, "payload_bytes": 2064, "source": "l1"},
        {"participants": 1, "stages": 1, "payload_bytes": 48, "source": "l1"},
        {"participants": 3, "stages": 3, "payload_bytes": 512, "source": "l1"},
    ],
    "team": [
        {"participants": 2, "threads": 64},
        {"participants": 3, "threads": 72, "stride": 2, "operation": "barrier"},
        {"participants": 3, "threads": 8, "stride": 2, "teams": 2, "caller": "wave"},
        {"participants": 6, "threads": 2, "first": 1, "caller": "thread"},
        {"participants": 1, "threads": 32},
        {"participants": 18, "threads": 1, "caller": "thread"},
    ],
}


def points_of(family: Family) -> list[Point]:
    return POINTS.get(family.name, _USUAL)
