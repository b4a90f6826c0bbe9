"""grid/tuned and the float sum in a CuTe DSL kernel."""

from collections.abc import Sequence
from typing import Any

from ..kernel import launch_shape
from ..run.gpu.common import cupy
from ..spec.errors import LabError
from . import launching
from .inline_ptx import inline_ptx
from .launching import state_bytes

try:
    import cutlass
    from cutlass._mlir.dialects import llvm
    from cutlass.cutlass_dsl import CuTeDSL
except ImportError as error:
    raise LabError(f"needs CuTe DSL: pip install 'barrierlab[cute]' ({error})") from None

__all__ = ["grid_init", "grid_sum", "grid_sync", "launch", "new_state", "state_bytes"]


def _operate(operation: str, arguments: Sequence[Any], result: Any) -> Any:
    arch = CuTeDSL._get_dsl().get_arch_enum()
    ptx = inline_ptx(operation, 10 * arch.major + arch.minor)
    operands = [argument.ir_value() for argument in arguments]
    return result(
        llvm.inline_asm(
            result.mlir_type, operands, ptx.text, ptx.constraints, has_side_effects=True
        )
    )


def grid_init(state: Any) -> None:
    """Every thread calls it once, first in the kernel, with the tensor from `new_state`."""
    _operate("grid_init", [state.iterator.toint()], cutlass.Int32)


def grid_sync() -> None:
    """Waits for every thread of the grid, and makes their earlier stores visible."""
    _operate("grid_sync", [], cutlass.Int32)


def grid_sum(value: Any) -> Any:
    """The float32 sum of one value from every thread of the grid. It orders no other memory."""
    return _operate("grid_sum", [cutlass.Float32(value)], cutlass.Float32)


def new_state() -> Any:
    """A zeroed tensor on CuPy's current device. It serves any number of launches."""
    state = cupy.zeros(state_bytes(), "u1")
    cupy.cuda.get_current_stream().synchronize()  # the launch may be on any stream
    return cutlass.cute.runtime.from_dlpack(state)


def launch(call: Any, grid: Sequence[Any], block: Sequence[int], **options: Any) -> None:
    """`call.launch(...)` in a @cute.jit function. The driver refuses a grid that is too large."""
    launching.require_whole_warps(launch_shape(1, block, 0))
    call.launch(grid=grid, block=block, cooperative=True, **options)
