"""Compiling a Triton, numba-cuda or CuTe DSL kernel for NumPy arguments, with no GPU."""

import inspect
import re
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from ...run.programs import Program
from ...spec.errors import CompileError, LabError
from ..ptx import compile_ptx
from .code import Argument, Code, bind, buffer_of, by_name, entries, ptx_parameters

# CuTe DSL works out its shared memory at launch, so its kernels get all that cannot be static.
_MOST_SHARED_BYTES = (227 - 48) << 10
# numba calls these two in CUDA's device runtime, which has no PTX to link.
_GRID_SYNC = """#include <cooperative_groups.h>
extern "C" __device__ unsigned long long cudaCGGetIntrinsicHandle(cudaCGScope) { return 1; }
extern "C" __device__ cudaError_t cudaCGSynchronize(unsigned long long, unsigned) {
  cooperative_groups::this_grid().sync();
  return cudaSuccess;
}
"""
_GRID_SYNC_DECLARATION = re.compile(r"\.extern \.func[^;]*\bcudaCG[^;]*;")
_TRITON_OPTIONS = (
    "num_warps num_stages maxnreg debug enable_fp_fusion launch_pdl launch_cooperative_grid"
)

Values = Mapping[str, Any]


def compile_kernel(
    kernel: Any,
    arch: str,
    grid: tuple[int, ...],
    block: tuple[int, ...] | None,
    listed: Sequence[Any],
    named: Values,
) -> Code:
    """`arch` is such as 90 or 90a."""
    number, maker = int(arch.rstrip("af")), type(kernel).__module__.partition(".")[0]
    compile_it: Callable[[], Code]
    if maker == "triton":
        compile_it = lambda: _triton(kernel, number, block, listed, named)  # noqa: E731
    elif maker == "numba" and hasattr(kernel, "py_func"):
        compile_it = lambda: _numba(kernel, number, listed, named)  # noqa: E731
    elif getattr(kernel, "_decorator_kind", None) == "kernel":
        compile_it = lambda: _cute(kernel, number, grid, block, listed, named)  # noqa: E731
    else:
        raise LabError(
            "check_kernel takes the path of a .cu or .ptx file, or a @triton.jit, @cuda.jit or "
            f"@cute.kernel function, not {kernel!r}"
        )
    try:
        code = compile_it()
    except LabError:
        raise
    except Exception as error:  # each compiler has many kinds of its own
        raise CompileError(f"{type(error).__name__}: {error}") from error
    function = getattr(kernel, "py_func", kernel)
    while hasattr(function, "fn"):
        function = function.fn
    return replace(code, path=Path(inspect.unwrap(function).__code__.co_filename).resolve())


def _all_given(function: Any, listed: Sequence[Any], named: Values) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    defaults = {name: each.default for name, each in parameters.items()}
    given = defaults | by_name(list(parameters), listed, named)
    if missing := [name for name, value in given.items() if value is inspect.Parameter.empty]:
        raise LabError(f"{function.__name__} needs a value for {', '.join(missing)}")
    return given


def _code(name: str, ptx: str, values: Values, shared_bytes: int) -> Code:
    """One value for each PTX parameter in turn. Any further pointers get zeroed scratch memory."""
    entry = next(iter(entries(ptx)))
    parameters = ptx_parameters(ptx, entry)
    arguments = [*bind(parameters, list(values.values()), {})]
    for index, (key, value) in enumerate(values.items()):
        if isinstance(value, np.ndarray):
            arguments[index] = buffer_of(key, value)
    return Code(name, ptx, entry, tuple(arguments), shared_bytes)


def _triton_type(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"*{_triton_type(value.dtype.type())}"
    if isinstance(value, bool | np.bool_):
        return "u1"
    if isinstance(value, np.generic):
        return f"{value.dtype.kind.replace('f', 'fp')}{8 * value.itemsize}"
    if isinstance(value, int):
        return "i32" if -(2**31) <= value < 2**31 else "i64"
    return "fp32"


def _triton(
    kernel: Any, arch: int, block: tuple[int, ...] | None, listed: Sequence[Any], named: Values
) -> Code:
    """Specialises as a launch does: on a value of 1, and on what 16 divides."""
    import triton
    from triton.backends.compiler import GPUTarget

    while not isinstance(kernel, triton.JITFunction):  # an autotuner or heuristics wrap it
        kernel = kernel.fn
    options = {key: value for key, value in named.items() if key in _TRITON_OPTIONS.split()}
    if block:
        options.setdefault("num_warps", max(block[0] // 32, 1))
    given = _all_given(kernel.fn, listed, {k: v for k, v in named.items() if k not in options})
    signature, constants, hints = {}, {}, {}
    for index, parameter in enumerate(kernel.params):
        name, value = parameter.name, given[parameter.name]
        is_plain_int = type(value) is int and not parameter.do_not_specialize
        if parameter.is_constexpr or value is None or (is_plain_int and value == 1):
            signature[name], constants[name] = "constexpr", given.pop(name)
            continue
        signature[name] = _triton_type(value)
        if parameter.annotation_type and not isinstance(value, np.ndarray):
            signature[name] = parameter.annotation_type
        if isinstance(value, np.ndarray) or (is_plain_int and value % 16 == 0):
            hints[index,] = [["tt.divisibility", 16]]
    source = triton.compiler.ASTSource(kernel, signature, constants, hints)
    # Its own launch will give the warnings. Cached PTX may name another copy of the source file.
    with warnings.catch_warnings(action="ignore"), triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        compiled = triton.compile(source, target=GPUTarget("cuda", arch, 32), options=options)
    return _code(kernel.fn.__name__, compiled.asm["ptx"], given, compiled.metadata.shared)


def _numba(kernel: Any, arch: int, listed: Sequence[Any], named: Values) -> Code:
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs what NumPy 2.5 dropped
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    given = _all_given(kernel.py_func, listed, named)
    given = {k: np.ascontiguousarray(v) if np.ndim(v) else v for k, v in given.items()}
    card = SimpleNamespace(compute_capability=divmod(arch, 10))
    chosen = {key: kernel.targetoptions.get(key) for key in ("debug", "fastmath", "opt")}
    # numba asks the card for its architecture whenever it compiles a device function.
    with patch("numba.cuda.dispatcher.get_current_device", lambda: card):
        (own, *linked), _ = cuda.compile_all(
            kernel.py_func,
            tuple(map(typeof, given.values())),
            device=False,
            abi="numba",
            cc=card.compute_capability,
            lineinfo=not chosen["debug"],
            **chosen,
        )
    options = LinkerOptions(arch=f"sm_{arch}", link_time_optimization=True, ptx=True, lineinfo=True)
    code = Linker(ObjectCode.from_ltoir(own), *linked, options=options).link("ptx").code
    ptx = _with_grid_sync(code.decode().rstrip("\0"), arch)
    arguments = [each for name, value in given.items() for each in _numba_fields(name, value)]
    return Code(kernel.py_func.__name__, ptx, next(iter(entries(ptx))), tuple(arguments))


def _with_grid_sync(ptx: str, arch: int) -> str:
    if not (declared := _GRID_SYNC_DECLARATION.search(ptx)):
        return ptx
    module = compile_ptx(Program(_GRID_SYNC, options=("-rdc=true",)), arch)
    functions = "".join(re.findall(r"(?ms)^\.visible \.func.*?^}\n", module))
    before, after = ptx[: declared.start()], ptx[declared.start() :]
    return before + re.sub(r"\.loc.*", "", functions) + _GRID_SYNC_DECLARATION.sub("", after)


def _numba_fields(name: str, value: Any) -> list[Argument]:
    """An array is two null pointers, its length, its item's size, its data, shape and strides."""
    if not isinstance(value, np.ndarray):
        return [np.array(value).tobytes()]
    before, after = (0, 0, value.size, value.itemsize), (*value.shape, *value.strides)
    words = [np.int64(number).tobytes() for number in (*before, *after)]
    return [*words[:4], buffer_of(name, value), *words[4:]]


def _cute(
    kernel: Any,
    arch: int,
    grid: tuple[int, ...],
    block: tuple[int, ...] | None,
    listed: Sequence[Any],
    named: Values,
) -> Code:
    """Each array becomes a row-major tensor of a static shape. The grid is compiled in too."""
    import cutlass
    from cutlass import cute

    if block is None:
        raise LabError("a CuTe DSL kernel needs block=, its threads per block")
    given = _all_given(kernel, listed, named)
    arrays = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
    tensors = [
        cute.runtime.make_fake_compact_tensor(
            getattr(cutlass, array.dtype.name.title().replace("Bool", "Boolean")),
            array.shape,
            stride_order=tuple(reversed(range(array.ndim))),
            assumed_align=16,
        )
        for array in arrays.values()
    ]

    def launch(traced: Any) -> None:
        values = given | dict(zip(arrays, traced, strict=True))
        kernel(*values.values()).launch(grid=(*grid, 1, 1)[:3], block=(*block, 1, 1)[:3])

    with tempfile.TemporaryDirectory() as folder:
        target = f"sm_{arch}{'a' if arch >= 90 else ''}"
        options = f"--gpu-arch {target} --keep-ptx --generate-line-info --dump-dir {folder}"
        ptx = cute.compile(cute.jit(preprocess=False)(launch), tensors, options=options).__ptx__
    annotations = inspect.get_annotations(inspect.unwrap(kernel))
    passed = {
        name: value
        for name, value in given.items()
        if isinstance(value, np.ndarray | np.generic | float | Integral)
        and "Constexpr" not in str(annotations.get(name))
    }
    return _code(kernel.__name__, ptx.rstrip("\0"), passed, _MOST_SHARED_BYTES)
