"""grid/tuned and the float sum in a Triton kernel, on an NVIDIA card."""

from typing import Any

from ..kernel import Extent, launch_shape
from ..run.gpu import gpu
from ..spec.card import Shape
from ..spec.errors import LabError
from . import launching
from .inline_ptx import inline_ptx, version
from .launching import state_bytes

try:
    import triton
    import triton.language as tl
except ImportError as error:
    raise LabError(f"needs Triton: pip install 'barrierlab[triton]' ({error})") from None

__all__ = [
    "grid_init",
    "grid_sum",
    "grid_sync",
    "launch",
    "new_state",
    "resident_blocks",
    "state_bytes",
]

_COOPERATIVE = {"launch_cooperative_grid": True}
_DEFAULT_WARPS = 4
# Triton's cache sees a constant that a kernel uses, but not the headers behind it.
_VERSION = tl.constexpr(version())

# Triton has no name for a thread's own elements, but it runs elementwise PTX once for each.
_DECLARE = tl.constexpr(".reg .f32 bl_thread_sum, bl_thread_terms;")
_CLEAR = tl.constexpr("mov.f32 bl_thread_sum, 0f80000000; mov.f32 bl_thread_terms, 0f00000000;")
_ADD = tl.constexpr(
    "add.f32 bl_thread_sum, bl_thread_sum, $1; "
    "add.f32 bl_thread_terms, bl_thread_terms, 0f3F800000;"
)
_READ = tl.constexpr("mov.f32 $0, bl_thread_sum; mov.f32 $1, bl_thread_terms;")


@tl.core.builtin
def _operate(operation: Any, arguments: Any, result: Any, _version: Any, _semantic: Any) -> Any:
    options = _semantic.builder.options
    if options.backend_name != "cuda" or options.num_ctas != 1:
        raise LabError("the grid barrier needs an NVIDIA card, and num_ctas=1")
    ptx = inline_ptx(operation.value, int(options.arch.removeprefix("sm")))
    return tl.inline_asm_elementwise(
        ptx.text, ptx.constraints, arguments, result, is_pure=False, pack=1, _semantic=_semantic
    )


@tl.core.builtin
def _threads_per_block(_semantic: Any) -> Any:
    return tl.constexpr(_semantic.builder.options.num_warps * launching.WARP_SIZE)


@triton.jit
def _thread_share(x: tl.tensor) -> tl.tensor:
    """What this thread adds to the block's sum. It spares the barriers that tl.sum would take."""
    tl.inline_asm_elementwise(_CLEAR, "=r", [], tl.int32, is_pure=False, pack=1)
    tl.inline_asm_elementwise(_ADD, "=r,f", [x], tl.int32, is_pure=False, pack=1)
    total, terms = tl.inline_asm_elementwise(
        _READ, "=f,=f", [], (tl.float32, tl.float32), is_pure=False, pack=1
    )
    # A layout may give each element to several threads. It is the same power of two for all.
    return total * tl.fdiv(x.numel / _threads_per_block(), terms)


@triton.jit
def grid_init(state: tl.tensor) -> None:
    """Call it once, first in the kernel, with what `new_state` returned."""
    tl.static_assert(state.type.is_ptr(), "grid_init takes the pointer to a state")
    _operate("grid_init", [state], tl.int32, _VERSION)
    tl.inline_asm_elementwise(_DECLARE, "=r", [], tl.int32, is_pure=False, pack=1)


@triton.jit
def grid_sync() -> None:
    """Waits for every program, and makes their earlier stores visible."""
    # Triton pipelines no loop that has one of its own barriers, so no load crosses into this round.
    tl.debug_barrier()
    _operate("grid_sync", [], tl.int32, _VERSION)


@triton.jit
def grid_sum(x: tl.tensor) -> tl.tensor:
    """The float32 sum of a scalar or a tensor over all programs. It orders no other memory."""
    share = _thread_share(tl.cast(x, tl.float32))
    return _operate("grid_sum", [share], tl.float32, _VERSION)


def new_state() -> Any:
    """A zeroed tensor on PyTorch's current device. It serves any number of launches."""
    import torch

    state = torch.zeros(state_bytes(), dtype=torch.uint8, device="cuda")
    torch.cuda.current_stream().synchronize()  # the launch may be on any stream
    return launching.remember_state(state)


def _plan(kernel: Any, grid: Extent, arguments: Any, options: dict[str, Any]) -> tuple[Shape, int]:
    """The launch's shape, and how many such blocks can be resident."""
    if not isinstance(kernel, triton.JITFunction):
        raise LabError(
            f"this takes a @triton.jit function, not {type(kernel).__name__}. Launch an autotuned "
            "kernel as usual, with launch_cooperative_grid=True"
        )
    compiled = kernel.warmup(*arguments, grid=(1,), **options | _COOPERATIVE)
    if compiled.metadata.num_warps != options.get("num_warps", _DEFAULT_WARPS):
        raise LabError("every warp must reach the barrier, so it cannot be warp-specialised")
    compiled._init_handles()
    threads = compiled.metadata.num_warps * launching.WARP_SIZE
    shape = launch_shape(grid, threads, compiled.metadata.shared)
    return shape, launching.largest_grid(gpu().resident_blocks(compiled.function, shape))


def resident_blocks(kernel: Any, *arguments: Any, **options: Any) -> int:
    """The most programs that `launch` takes with these arguments and options."""
    return _plan(kernel, 1, arguments, options)[1]


def launch(kernel: Any, grid: Extent, *arguments: Any, **options: Any) -> None:
    """`kernel[grid](*arguments, **options)`, cooperatively, or a LabError with nothing launched."""
    launching.require_state([*arguments, *options.values()])
    shape, room = _plan(kernel, grid, arguments, options)
    launching.require_resident(shape, room)
    kernel[shape.dimensions[:3]](*arguments, **options | _COOPERATIVE)
