"""One LSTM layer over a sequence, at batch 1, in half precision with float sums."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from ...run.gpu import gpu
from ...run.hardware import require_gpu
from ...run.sampling import Row
from ...spec.axes import whole_numbers
from ...spec.card import Card, Shape
from ...spec.sources import filled, struct_dtype
from .pytorch import InPytorch, loaded_worker
from .timing import Libraries, Problem, Workload, compare_contenders, upload
from .variants import ON_A_GRID, Choices, Variant, build_all, by_contender

SIZES = range(256, 4096 + 1, 256)
INPUTS, GATES = 256, 4
CUDNN_BATCHES = (1, 2, 4, 8)
_LANES = 32  # per unit
# What is left for weights of an SM's 64K registers.
_WEIGHT_BYTES_PER_SM = 176 << 10


class Layer(Workload):
    """The arrays are laid out as PyTorch's are: the gates are input, forget, cell and output."""

    tolerance = 0.01
    checked_steps = 144

    def __init__(self, units: int) -> None:
        random = np.random.default_rng(units)

        def draw(scale: float, *shape: int) -> np.ndarray:
            return (scale * random.standard_normal(shape, "f4")).astype("f2")

        # The recurrent weights are large enough that a stale hidden state spoils the answer.
        self.arrays = {
            "input_weights": draw(INPUTS**-0.5, GATES * units, INPUTS),
            "hidden_weights": draw(2 * units**-0.5, GATES * units, units),
            "biases": draw(0.5, GATES * units),
            "inputs": draw(1, self.short_steps + self.extra_steps, INPUTS),
        }
        self.units, self.expected = units, hidden_states(**self.arrays)
        self._memory = {name: upload(array) for name, array in self.arrays.items()}
        self._memory["outputs"] = upload(self.expected.astype("f2"))

    def argument(self, state: int, steps: int) -> np.ndarray:
        fields = {name: memory.ptr for name, memory in self._memory.items()}
        struct = struct_dtype("apps/lstm.cuh", "Sequence")
        return filled(struct, fields | {"state": state, "steps": steps})

    def spoil_output(self) -> None:
        gpu().zero(self._memory["outputs"].ptr, 2 * self.expected.size, gpu().stream())

    def output(self) -> np.ndarray:
        outputs = gpu().read(self._memory["outputs"].ptr, "f2", self.expected.size)
        return outputs.reshape(self.expected.shape)


def hidden_states(
    input_weights: np.ndarray, hidden_weights: np.ndarray, biases: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """The hidden state after each step, from a state of zeros."""
    recurrent = hidden_weights.astype("f4")
    hidden = cell = np.zeros(recurrent.shape[1], "f4")
    states = []
    for from_input in inputs.astype("f4") @ input_weights.astype("f4").T + biases:
        admit, keep, candidate, emit = np.split(from_input + recurrent @ hidden, GATES)
        cell = expit(keep) * cell + expit(admit) * np.tanh(candidate)
        hidden = (expit(emit) * np.tanh(cell)).astype("f2").astype("f4")
        states.append(hidden)
    return np.array(states)


class Cudnn(InPytorch):
    """A step of the whole batch counts as one: a user with one sequence can pad it to this size."""

    def __init__(self, problem: Problem, batch: int) -> None:
        super().__init__(problem)
        torch = self.torch
        with self.on_stream():
            arrays = {k: torch.from_numpy(v).cuda() for k, v in self.workload.arrays.items()}
            self._lstm = torch.nn.LSTM(INPUTS, self.workload.units, device="cuda", dtype=torch.half)
            self._lstm.weight_ih_l0.copy_(arrays["input_weights"])
            self._lstm.weight_hh_l0.copy_(arrays["hidden_weights"])
            self._lstm.bias_ih_l0.copy_(arrays["biases"])
            self._lstm.bias_hh_l0.zero_()
            self._inputs = arrays["inputs"][:, None].repeat(1, batch, 1)
        self.about = {"layout": f"batch {batch}"}

    def run(self, steps: int) -> Any:
        return self._lstm(self._inputs[:steps])[0][:, 0]


def _variants(units: int, card: Card) -> Iterator[Variant]:
    for blocks in (256, 128, 64, 32, 16, 8):
        per_block = units // blocks
        fits = 2 * GATES * per_block * (INPUTS + units) <= _WEIGHT_BYTES_PER_SM and per_block <= 16
        if blocks <= card.sm_count and per_block % 2 == 0 and fits:
            shape = Shape(blocks, per_block * _LANES)
            for contender in ON_A_GRID:
                yield Variant(contender, ("lstm",), "Lstm", (INPUTS, units, blocks), shape, "")
            return


def choices(units: int, card: Card) -> Choices:
    missing = dict.fromkeys(ON_A_GRID, "the weights do not fit in the card's registers")
    return by_contender(_variants(units, card), missing)


def measure(width: Sequence[int], *, libraries: bool = True) -> Iterator[Row]:
    """A row for each contender and number of units: the time per step."""
    width = whole_numbers("width", width, SIZES)
    card = require_gpu()
    own = {units: choices(units, card) for units in width}
    binaries = build_all(own.values(), card)
    worker, no_pytorch = loaded_worker(wanted=libraries)
    library = "cuDNN" if card.backend == "cuda" else "MIOpen"
    for units in own:
        problem = Layer, (units,)
        batches = [partial(Cudnn, problem, batch) for batch in CUDNN_BATCHES]
        rivals: Libraries = {library: no_pytorch or batches}
        point = {"application": "lstm", "width": units}
        yield from compare_contenders(point, problem, own[units], binaries, rivals, worker)
