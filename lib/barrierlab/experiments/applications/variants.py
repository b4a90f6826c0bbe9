"""The kernels among which a contender picks its fastest, and their compilation."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...run.compiler import build
from ...run.programs import Program, program_of
from ...spec.card import Card, Shape
from ...spec.sources import digest

# Each contender's header under kernels/apps/ways/, and the type that says how its blocks meet.
WAYS = {
    "tuned": ("tuned", "OnTuned"),
    "grid.sync": ("grid_sync", "OnGridSync"),
    "graph": ("graph", "OnGraph"),
    "tuned cluster": ("tuned_cluster", "OnTunedCluster"),
    "cluster.sync": ("cluster_sync", "OnClusterSync"),
    "one block": ("one_block", "OnOneBlock"),
}
ON_A_GRID, ON_A_CLUSTER = ("tuned", "grid.sync"), ("tuned cluster", "cluster.sync")
MAX_GATHERED = 256  # blocks in an all-gather
NO_GRAPHS = "needs a graph, which CuPy cannot capture on ROCm"
# More would leave cores idle, and fewer would parse the same headers too often.
_KERNELS_PER_PROGRAM = 8


@dataclass(frozen=True)
class Variant:
    """One kernel and its launch: `template<way, *arguments>` from headers under kernels/apps/."""

    contender: str
    sources: tuple[str, ...]
    template: str
    arguments: tuple[object, ...]
    shape: Shape
    layout: str  # what sets it apart, in words
    trigger: str = ""  # where a kernel of a graph lets the next one start
    # How each kernel of one step is launched. A persistent kernel does all steps, and has none.
    step_launches: tuple[str, ...] = ()
    first_launches: tuple[str, ...] = ()  # the same before the first step
    any_grid_size: bool = False  # whether it may have fewer blocks, so that all are resident
    max_threads: int = 0  # its launch bound, if several block sizes share the kernel
    min_blocks: int = 1  # per SM, which limits its registers

    @property
    def headers(self) -> tuple[str, ...]:
        names = f"ways/{WAYS[self.contender][0]}", *self.sources
        return tuple(f"apps/{name}.cuh" for name in names)

    @property
    def kernel(self) -> str:
        return f"{self.template}_{digest([self._definition()])[:8]}"

    def entry_point(self) -> str:
        return f"BL_APPLICATION({self.kernel}, {self._definition()})\n"

    def launches(self, steps: int) -> tuple[str, ...]:
        if self.step_launches:
            return self.first_launches + self.step_launches * steps
        return ("plain" if self.shape.cluster else "cooperative",)

    def _definition(self) -> str:
        way = WAYS[self.contender][1]
        if self.trigger:
            way += f"<Trigger::{self.trigger}>"
        threads = self.max_threads or self.shape.threads
        attributes = f"__launch_bounds__({threads}, {self.min_blocks})"
        if self.shape.cluster:
            attributes += " __cluster_dims__()"
        return f"{attributes}, {self.template}<{', '.join(map(str, (way, *self.arguments)))}>"


# Each contender's variants for one problem, or the reason why it has none on this card.
Choices = Mapping[str, Sequence[Variant] | str]


def by_contender(variants: Iterable[Variant], missing: Mapping[str, str]) -> Choices:
    """`missing` gives reasons, for contenders that may turn out to have no variant."""
    found = defaultdict(list)
    for variant in variants:
        found[variant.contender].append(variant)
    return {**missing, **found}


def graph_triggers(card: Card) -> dict[str, str]:
    """The triggers that this card has, each with the launch that it needs."""
    if card.arch >= 90:
        return dict.fromkeys(("at_start", "after_wait", "at_exit"), "dependent")
    return {"none": "plain"} if card.backend == "cuda" else {}


def program(variants: Sequence[Variant], card: Card) -> Program:
    """The kernels of variants that share their headers."""
    body = "".join(variant.entry_point() for variant in variants)
    # NVRTC 13.0 takes a generic lambda for host code unless told otherwise.
    options = ["-default-device"] if card.backend == "cuda" else []
    return program_of(*variants[0].headers, "apps/entry.cuh", body=body, options=options)


def build_all(problems: Iterable[Choices], card: Card) -> dict[str, Path]:
    """The binary that holds each kernel."""
    groups: dict[tuple[str, ...], dict[str, Variant]] = defaultdict(dict)
    for choices in problems:
        for variants in choices.values():
            for variant in () if isinstance(variants, str) else variants:
                groups[variant.headers][variant.kernel] = variant
    batches = [
        [*group.values()][first : first + _KERNELS_PER_PROGRAM]
        for group in groups.values()
        for first in range(0, len(group), _KERNELS_PER_PROGRAM)
    ]
    programs = (program(batch, card) for batch in batches)
    binaries = zip(batches, build(card, *programs), strict=True)
    return {variant.kernel: binary for batch, binary in binaries for variant in batch}
