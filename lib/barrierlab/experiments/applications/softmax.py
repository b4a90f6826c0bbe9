"""The softmax of one long vector, such as a language model's logits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...run.gpu import gpu
from ...run.hardware import require_gpu
from ...run.sampling import Row
from ...spec.axes import whole_numbers
from ...spec.card import Card, Shape
from ...spec.sources import filled, struct_dtype
from .pytorch import INDUCTOR_OPTIONS, InPytorch, compiled_softmax, loaded_worker
from .timing import Libraries, Problem, Workload, compare_contenders, upload
from .variants import (
    MAX_GATHERED,
    NO_GRAPHS,
    ON_A_GRID,
    Choices,
    Variant,
    build_all,
    by_contender,
    graph_triggers,
)

SIZES = range(1, (1 << 22) + 1)
_ITEMS_PER_THREAD = (2, 4, 8, 16, 32, 64)


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits.astype("f8") - logits.max())
    return np.asarray(powers / powers.sum())


class Logits(Workload):
    """A step is one whole softmax. Its input is in the L2, as the kernel before would leave it."""

    tolerance = 1e-5

    def __init__(self, length: int) -> None:
        self.logits = np.random.default_rng(length).standard_normal(length, "f4")
        self.expected = softmax(self.logits)
        self._input, self._output = upload(self.logits), upload(self.logits)

    def argument(self, state: int, steps: int) -> np.ndarray:
        fields = {"input": self._input.ptr, "output": self._output.ptr, "length": self.logits.size}
        return filled(struct_dtype("apps/softmax_slice.cuh", "Logits"), fields | {"state": state})

    def spoil_output(self) -> None:
        gpu().zero(self._output.ptr, self.logits.nbytes, gpu().stream())

    def output(self) -> np.ndarray:
        return gpu().read(self._output.ptr, "f4", self.logits.size)


class TorchSoftmax(InPytorch):
    """PyTorch's own kernel, or with `options` a compiled one."""

    def __init__(self, problem: Problem, options: str = "") -> None:
        super().__init__(problem)
        with self.on_stream():
            self._logits = self.torch.from_numpy(self.workload.logits).cuda()
        self._softmax: Any = partial(self.torch.softmax, dim=0)
        if options:
            self._softmax = compiled_softmax(len(self._logits), options)
        self.about = {"layout": options}

    def run(self, steps: int) -> Any:
        for _ in range(steps):
            probabilities = self._softmax(self._logits)
        return probabilities


def _slices(length: int, card: Card) -> Iterator[tuple[str, Shape, str]]:
    """For each block size, the two largest grids of at most one block per SM."""
    for threads in (256, 512):
        grids = {-(-length // (items * threads)): items for items in reversed(_ITEMS_PER_THREAD)}
        for blocks in sorted(n for n in grids if n <= min(card.sm_count, MAX_GATHERED))[-2:]:
            kind = f"SoftmaxSlice<{blocks}, {threads}, {grids[blocks]}>"
            yield kind, Shape(blocks, threads), f"{grids[blocks]} floats per thread"


def _variants(length: int, card: Card) -> Iterator[Variant]:
    for kind, shape, words in _slices(length, card):
        # The tuned headers need every block to be resident, but no cooperative launch.
        for contender, how in (("tuned", "plain"), ("grid.sync", "cooperative")):
            one = Variant(contender, ("softmax",), "Softmax", (kind,), shape, words)
            yield replace(one, step_launches=(how,))
        two = Variant("graph", ("softmax",), "TwoKernelSoftmax", (kind,), shape, words)
        for trigger, how in graph_triggers(card).items():
            if trigger in ("at_start", "none"):  # so that the second kernel's loads overlap
                yield replace(two, trigger=trigger, step_launches=("plain", how))


def choices(length: int, card: Card) -> Choices:
    missing = dict.fromkeys([*ON_A_GRID, "graph"], "the vector does not fit in registers")
    if not graph_triggers(card):
        missing["graph"] = NO_GRAPHS
    return by_contender(_variants(length, card), missing)


def measure(width: Sequence[int], *, libraries: bool = True) -> Iterator[Row]:
    """A row for each contender and length: the time of one softmax, launch included."""
    width = whole_numbers("width", width, SIZES)
    card = require_gpu()
    own = {length: choices(length, card) for length in width}
    binaries = build_all(own.values(), card)
    worker, no_pytorch = loaded_worker(width, wanted=libraries)
    for length in own:
        problem = Logits, (length,)
        compiled = [partial(TorchSoftmax, problem, options) for options in INDUCTOR_OPTIONS]
        rivals: Libraries = {
            "PyTorch": no_pytorch or [partial(TorchSoftmax, problem)],
            "torch.compile": no_pytorch or compiled,
        }
        point = {"application": "softmax", "width": length}
        yield from compare_contenders(point, problem, own[length], binaries, rivals, worker)
