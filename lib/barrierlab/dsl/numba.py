"""grid/tuned and the float sum in a numba-cuda kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

# This comes first, because it says how to install numba-cuda if that is missing.
from .. import device  # noqa: F401

# isort: split
from llvmlite import ir
from numba import cuda
from numba.cuda import types
from numba.cuda.core import targetconfig
from numba.cuda.core.errors import TypingError
from numba.cuda.extending import intrinsic

from ..kernel import Extent, launch_shape
from . import launching
from .inline_ptx import inline_ptx
from .launching import state_bytes

__all__ = [
    "grid_init",
    "grid_sum",
    "grid_sync",
    "launch",
    "new_state",
    "resident_blocks",
    "state_bytes",
]


def _operate(builder: Any, operation: str, arguments: Sequence[Any], result: Any) -> Any:
    major, minor = targetconfig.ConfigStack().top().compute_capability[:2]
    ptx = inline_ptx(operation, 10 * major + minor)
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    text = ptx.text.replace('"', r"\22")  # llvmlite does not escape it
    assembly = ir.InlineAsm(prototype, text, ptx.constraints, side_effect=True)
    # Convergent, so that LLVM does not copy it into the two sides of a divergent branch.
    return builder.call(assembly, arguments, attrs=["convergent"])


@intrinsic
def grid_init(_context: Any, state: Any) -> Any:
    """Every thread calls it once, first in the kernel, with what `new_state` returned."""
    if state != types.uint8[::1]:
        raise TypingError(f"grid_init takes the array from new_state(), not {state}")

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        context.active_code_library.use_cooperative = True
        data = context.make_array(state)(context, builder, values[0]).data
        _operate(builder, "grid_init", [builder.ptrtoint(data, ir.IntType(64))], ir.IntType(32))
        return context.get_dummy_value()

    return types.void(state), generate


@intrinsic
def grid_sync(_context: Any) -> Any:
    """Waits for every thread of the grid, and makes their earlier stores visible."""

    def generate(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        _operate(builder, "grid_sync", [], ir.IntType(32))
        return context.get_dummy_value()

    return types.void(), generate


@intrinsic
def grid_sum(_context: Any, value: Any) -> Any:
    """The float32 sum of one value from every thread of the grid. It orders no other memory."""
    if not isinstance(value, types.Float | types.Integer):
        raise TypingError(f"grid_sum takes one real number from each thread, not {value}")

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _operate(builder, "grid_sum", values, ir.FloatType())

    return types.float32(types.float32), generate


def new_state() -> Any:
    """A zeroed array on numba's current device. It serves any number of launches."""
    state = cuda.to_device(np.zeros(state_bytes(), np.uint8))
    cuda.synchronize()  # the launch may be on any stream
    return launching.remember_state(state)


def _specialised(kernel: Any, arguments: Sequence[Any]) -> Any:
    return kernel if kernel.specialized else kernel.specialize(*arguments)


def resident_blocks(kernel: Any, threads: Extent, *arguments: Any, shared_bytes: int = 0) -> int:
    """The most blocks that `launch` takes with these threads per block and arguments."""
    (compiled,) = _specialised(kernel, arguments).overloads.values()
    shape = launch_shape(1, threads, shared_bytes)
    return launching.largest_grid(compiled.max_cooperative_grid_blocks(shape.threads, shared_bytes))


def launch(
    kernel: Any,
    blocks: Extent,
    threads: Extent,
    *arguments: Any,
    stream: Any = 0,
    shared_bytes: int = 0,
) -> None:
    """`kernel[blocks, threads](*arguments)`, or a LabError with nothing launched."""
    shape = launch_shape(blocks, threads, shared_bytes)
    launching.require_whole_warps(shape)
    launching.require_state(arguments)
    room = resident_blocks(kernel, threads, *arguments, shared_bytes=shared_bytes)
    launching.require_resident(shape, room)
    _specialised(kernel, arguments)[blocks, threads, stream, shared_bytes](*arguments)
