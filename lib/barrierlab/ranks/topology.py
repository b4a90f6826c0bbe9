"""Which GPU each rank has, and what follows from how they are connected."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from ..spec.errors import Unsupported


@dataclass(frozen=True)
class Placement:
    """One rank's GPU, by UUID, with those that it can address and those that it can add to."""

    node: str
    gpu: str
    reaches: frozenset[str] = frozenset()
    has_atomics_on: frozenset[str] = frozenset()


def device_of(rank: int, nodes: Sequence[str], devices: int) -> int:
    """The ranks of a node take its visible GPUs in turn."""
    return nodes[:rank].count(nodes[rank]) % devices


def sharing(placements: Sequence[Placement]) -> tuple[int, int] | None:
    """The first two ranks on one GPU. The driver time-slices them, so their times mean nothing."""
    first_on: dict[str, int] = {}
    for rank, placement in enumerate(placements):
        if first_on.setdefault(placement.gpu, rank) != rank:
            return first_on[placement.gpu], rank
    return None


def require_links(placements: Sequence[Placement], transport: str, *, atomics: bool) -> None:
    for (a, here), (b, there) in permutations(enumerate(placements), 2):
        if here.gpu == there.gpu:
            continue
        pair = f"ranks {a} and {b}"
        if transport == "ipc" and here.node != there.node:
            raise Unsupported(f"{pair} are on different nodes: use the nvshmem transport")
        if transport == "ipc" and there.gpu not in here.reaches:
            raise Unsupported(f"the GPUs of {pair} have no peer access, or cannot see each other")
        if atomics and there.gpu in here.reaches - here.has_atomics_on:
            raise Unsupported(
                f"the GPUs of {pair} have no native peer atomics; team/tuned needs none"
            )
