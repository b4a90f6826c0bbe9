"""A chain of decode layers: RMSNorm and a bfloat16 matrix-vector product, weights from DRAM."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...run.gpu import gpu
from ...run.hardware import require_gpu
from ...run.sampling import Row
from ...spec.axes import whole_numbers
from ...spec.sources import filled, struct_dtype
from .. import copy_ceiling
from .decode_layouts import choices as choices
from .timing import Workload, compare_contenders, upload
from .variants import build_all

SIZES = range(256, 4096 + 1, 256)
EPSILON = 1e-6
# Each layer's matrix is a window on one random array, this many elements after the last one's.
_WINDOW_STEP = 1031


def to_bfloat16(values: np.ndarray) -> np.ndarray:
    """The bits of finite floats, rounded to nearest, ties to even."""
    bits = values.astype("f4").view("u4")
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, "u2")


def from_bfloat16(bits: np.ndarray) -> np.ndarray:
    return (bits.astype("u4") << 16).view("f4")


def decode(matrices: Sequence[np.ndarray], x: np.ndarray) -> np.ndarray:
    for matrix in matrices:
        x = from_bfloat16(to_bfloat16(matrix @ (x / np.sqrt(np.mean(x * x) + EPSILON))))
    return x


class Layers(Workload):
    """The long run reads several times what the L2 holds, and the short one has its own weights."""

    tolerance = 0.03  # each layer rounds to 8 bits
    checked_steps = short_steps = 8

    def __init__(self, width: int) -> None:
        self._width, self._layer_bytes = width, 2 * width**2
        self.extra_steps = max(32, 6 * gpu().card.l2_bytes // self._layer_bytes)
        layers = 2 * self.short_steps + self.extra_steps
        random = np.random.default_rng(width).random(width**2 + layers * _WINDOW_STEP, "f4")
        bits = to_bfloat16((random - 0.5) * 4 / width**0.5)
        values = from_bfloat16(bits)
        windows = (values[n * _WINDOW_STEP :][: width**2] for n in range(self.checked_steps))
        self.expected = decode([each.reshape(width, width) for each in windows], values[-width:])
        self._input, self._output = upload(bits[-width:]), upload(bits[-width:])
        source, self._weights = upload(bits), gpu().allocate(layers * self._layer_bytes)
        for n in range(layers):
            to, window = self._weights.ptr + n * self._layer_bytes, 2 * n * _WINDOW_STEP
            gpu().copy(to, source.ptr + window, self._layer_bytes, gpu().stream())
        gpu().wait(gpu().stream())

    def argument(self, state: int, steps: int) -> np.ndarray:
        first_layer = 0 if steps == self.short_steps else self.short_steps
        weights = self._weights.ptr + first_layer * self._layer_bytes
        fields = {"weights": weights, "input": self._input.ptr, "output": self._output.ptr}
        struct = struct_dtype("apps/decode/weights.cuh", "Chain")
        return filled(struct, fields | {"state": state, "layers": steps})

    def spoil_output(self) -> None:
        gpu().zero(self._output.ptr, 2 * self._width, gpu().stream())

    def output(self) -> np.ndarray:
        return from_bfloat16(gpu().read(self._output.ptr, "u2", self._width))


def measure(width: Sequence[int]) -> Iterator[Row]:
    """A row for each contender and width: the time per layer, and the rate of its weights."""
    width = whole_numbers("width", width, SIZES)
    card = require_gpu()
    own = {each: choices(each, card) for each in width}
    binaries = build_all(own.values(), card)
    (ceiling,) = copy_ceiling.measure()
    for size in own:
        point = {"application": "decode", "width": size}
        for row in compare_contenders(point, (Layers, (size,)), own[size], binaries, {}):
            rate = 2 * size**2 / row.get("median_ns", np.nan)
            yield row | {"gb_per_s": rate, "ceiling_share": rate / ceiling["gb_per_s"]}
