"""mbarriers and named barriers for kernels written in Python with numba-cuda.

Each operation is one C++ expression over the headers in kernels/support/, which numba links and
inlines. So a constant out of range, or an operation that the card lacks, fails to compile with the
header's own message. Barriers are uint64s in shared memory, passed as `pointer(array, index)`.
"""

from collections.abc import Sequence
from functools import cache
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from .spec.errors import LabError
from .spec.paths import include_dir
from .spec.sources import digest

# numba-cuda 0.30 looks up this alias, which NumPy 2.5 dropped, before it compiles anything.
vars(np).setdefault("row_stack", np.vstack)

try:
    from llvmlite import ir
    from numba import cuda
    from numba.cuda import cgutils, types
    from numba.cuda.core.errors import TypingError
    from numba.cuda.extending import intrinsic
except ImportError as error:
    raise LabError(f"needs numba-cuda: pip install 'barrierlab[numba]' ({error})") from None

_PRELUDE = "".join(
    f'#include "{(include_dir() / "support" / name).as_posix()}"\n'
    for name in ("mbarrier.cuh", "named_barrier.cuh")
)
_RESULTS = {"void": types.void, "bool": types.boolean, "u32": types.uint32, "u64": types.uint64}
_POINTERS = {"barrier": "bl::Mbarrier*", "to": "void*", "source": "const void*"}
# The headers check these at compile time, if they are given as constants.
_CHECKED = ("count", "bytes", "rank", "id", "threads")


def _pointer(_context: Any, array: Any, index: Any) -> Any:
    """The address of `array[index]`, for a contiguous array."""
    if not (
        isinstance(array, types.Array) and array.is_contig and isinstance(index, types.Integer)
    ):
        return None

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, values[0]).data, values[1:])

    return types.CPointer(array.dtype)(array, types.intp), generate


pointer = intrinsic(_pointer)


def _define(expression: str, names: Sequence[str], values: Sequence[Any]) -> str:
    """A C++ function's parameters and body, for one call's operands."""
    parameters, constants = [], ""
    for name, value in zip(names, values, strict=True):
        if name in _CHECKED and isinstance(value, ir.Constant):
            parameters.append("bl::u32")
            constants += f"Constant<{min(value.constant % 2**64, 2**32 - 1)}u> {name}; "
        else:
            parameters.append(f"{_POINTERS.get(name, 'bl::u32')} {name}")
    return f"({', '.join(parameters)}) {{ using namespace bl; {constants}return {expression}; }}"


@cache
def _source(result: str, definition: str) -> tuple[str, Any]:
    """The function's name and text. Calls that share the one must share the other, to link once."""
    symbol = f"bl_{digest([definition])[:16]}"
    declaration = f'extern "C" __device__ {"void" if result == "void" else "bl::u64"} {symbol}'
    return symbol, cuda.CUSource(f"{_PRELUDE}{declaration}{definition}\n")


def _bind(form: str, expression: str) -> Any:
    """An operation from its form, such as "bool try_wait barrier phase", and its C++."""
    result, operation, *names = form.split()
    usage = f"{operation}({', '.join(names)})"

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        symbol, source = _source(result, _define(expression, names, values))
        context.active_code_library.add_linking_file(source)
        operands = [
            builder.bitcast(value, cgutils.voidptr_t)
            if name in _POINTERS
            else builder.trunc(value, ir.IntType(32))
            for name, value in zip(names, values, strict=True)
        ]
        returns = ir.VoidType() if result == "void" else ir.IntType(64)
        prototype = ir.FunctionType(returns, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        answer = builder.call(function, operands)
        if result == "void":
            return context.get_dummy_value()
        return context.cast(builder, answer, types.uint64, _RESULTS[result])

    def typed(_context: Any, *kinds: Any) -> Any:
        if len(kinds) != len(names) or not all(map(_fits, names, kinds)):
            raise TypingError(
                f"{usage} takes integers, and pointer(array, index) for an address; a barrier's "
                f"array holds uint64. It was given ({', '.join(map(str, kinds))})"
            )
        taken = (
            k if name in _POINTERS else types.int64 for name, k in zip(names, kinds, strict=True)
        )
        return _RESULTS[result](*taken), generate

    typed.__name__ = typed.__qualname__ = operation
    typed.__doc__ = f"{usage} -> {result}. In C++: {expression}"
    parameters = [Parameter(name, Parameter.POSITIONAL_ONLY) for name in ("context", *names)]
    typed.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return intrinsic(typed)


def _fits(name: str, kind: Any) -> bool:
    if name == "barrier":
        return bool(kind == types.CPointer(types.uint64))
    return isinstance(kind, types.CPointer if name in _POINTERS else types.Integer | types.Boolean)


init = _bind("void init barrier count", "barrier->init(count)")
inval = _bind("void inval barrier", "barrier->inval()")
init_fence = _bind("void init_fence", "chip::fence_mbarrier_init()")
arrive = _bind("void arrive barrier", "barrier->arrive()")
arrive_count = _bind("void arrive_count barrier count", "barrier->arrive(count)")
expect_tx = _bind("void expect_tx barrier bytes", "barrier->expect_tx(bytes)")
complete_tx = _bind("void complete_tx barrier bytes", "barrier->complete_tx(bytes)")
arrive_expect_tx = _bind("void arrive_expect_tx barrier bytes", "barrier->arrive_expect_tx(bytes)")

peer_arrive = _bind("void peer_arrive barrier rank count", "barrier->peer(rank).arrive(count)")
peer_expect_tx = _bind(
    "void peer_expect_tx barrier rank bytes", "barrier->peer(rank).expect_tx(bytes)"
)
peer_arrive_expect_tx = _bind(
    "void peer_arrive_expect_tx barrier rank bytes", "barrier->peer(rank).arrive_expect_tx(bytes)"
)
peer_bulk_copy = _bind(
    "void peer_bulk_copy barrier rank to source bytes",
    "barrier->peer(rank).bulk_copy(to, source, bytes)",
)

wait = _bind("void wait barrier phase", "barrier->wait(phase)")
wait_for_peers = _bind("void wait_for_peers barrier phase", "barrier->wait<Scope::cluster>(phase)")
peek = _bind("bool peek barrier phase", "barrier->peek(phase)")
try_wait = _bind("bool try_wait barrier phase", "barrier->try_wait(phase)")
try_wait_if = _bind(
    "bool try_wait_if condition barrier phase", "barrier->try_wait_if(condition, phase)"
)

cp_async_16 = _bind("void cp_async_16 to source", "chip::cp_async_16(to, source)")
arrive_after_copies = _bind("void arrive_after_copies barrier", "barrier->arrive_after_copies()")
bulk_copy = _bind("void bulk_copy barrier to source bytes", "barrier->bulk_copy(to, source, bytes)")
async_proxy_fence = _bind("void async_proxy_fence", "chip::fence_async_proxy()")

named_sync = _bind("void named_sync id threads", "NamedBarrier(UserId(id), threads).sync()")
named_arrive = _bind("void named_arrive id threads", "NamedBarrier(UserId(id), threads).arrive()")

cluster_rank = _bind("u32 cluster_rank", "chip::cluster_rank()")
cluster_arrive = _bind("void cluster_arrive", "chip::cluster_arrive()")
cluster_arrive_relaxed = _bind(
    "void cluster_arrive_relaxed", "chip::cluster_arrive<Order::relaxed>()"
)
cluster_wait = _bind("void cluster_wait", "chip::cluster_wait()")
nanoseconds = _bind("u64 nanoseconds", "bl::nanoseconds()")


def launch_clusters(kernel: Any, clusters: int, size: int, threads: int, *arguments: Any) -> None:
    """`kernel[clusters * size, threads](*arguments)` in clusters, for which numba has no option."""
    from cuda.bindings import driver as cu

    if size not in range(1, 17):
        raise LabError(f"a cluster size must be 1 to 16, not {size!r}")
    specialised = kernel.specialize(*arguments)
    (compiled,) = specialised.overloads.values()
    handle = cu.CUkernel(int(compiled.library.get_cufunc().handle))
    extents = {"WIDTH": size, "HEIGHT": 1, "DEPTH": 1}
    attributes = {f"REQUIRED_CLUSTER_{axis}": extent for axis, extent in extents.items()}
    for name, value in {"NON_PORTABLE_CLUSTER_SIZE_ALLOWED": 1, **attributes}.items():
        attribute = getattr(cu.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}")
        (status,) = cu.cuKernelSetAttribute(attribute, value, handle, cu.cuCtxGetDevice()[1])
        if status != cu.CUresult.CUDA_SUCCESS:
            raise LabError(f"this card refuses clusters of {size}: {status.name}")
    specialised[clusters * size, threads](*arguments)
