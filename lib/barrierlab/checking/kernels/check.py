"""`check_kernel`: one kernel, launched as its user says, under many schedules of the model."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ...spec.axes import one_number, upto
from ...spec.errors import CompileError, LabError
from ...spec.sources import Options, compiler_options, read_source
from ..executor import Module
from ..executor.machine import MAX_BLOCKS, MAX_LAUNCHES
from ..exploring import SCHEDULES
from ..model_bench import MODELLED_CARD
from ..ptx import USUAL_ARCH, architectures
from .code import Buffer, Code, bind, choose_entry, ptx_parameters, source_name
from .cuda_source import CudaSource
from .dsl import compile_kernel
from .judging import KernelCheck, KernelVerdict
from .runs import KernelRun, Stream

Extent = int | Sequence[int]
_OLDEST_ARCH = 75
_USUAL_PER_LATE = 3


def _extent(name: str, given: Extent | None) -> tuple[int, ...] | None:
    if given is None:
        return None
    sizes: list[Any] = [*given] if isinstance(given, Sequence) else [given]
    if not 1 <= len(sizes) <= 3 or not all(isinstance(n, Integral) and int(n) > 0 for n in sizes):
        raise LabError(f"{name}={given!r} is not valid; it takes one to three positive integers")
    return tuple(map(int, sizes))


def _from_file(
    path: Path,
    name: str | None,
    arch: str | None,
    options: Options,
    given: tuple[Sequence[Any], Mapping[str, Any]],
) -> tuple[list[Code], list[str]]:
    """The kernel for each architecture that its source tells apart, and any that were left out."""
    if not path.is_file():
        raise LabError(f"no such file: {path}")
    if path.suffix == ".ptx":
        if arch or options:
            raise LabError(f"{path} is compiled already, so it takes no architecture, -I or -D")
        Module(ptx := read_source(path))
        entry = choose_entry(path, ptx, name)
        return [Code(source_name(entry), ptx, entry, bind(ptx_parameters(ptx, entry), *given))], []
    options = compiler_options(options)
    source = CudaSource(path, options)
    first, *others = [arch] if arch else architectures(path, options, USUAL_ARCH, _OLDEST_ARCH)
    name = source.kernel_name(name, first)
    codes, notes = [source.code(name, first, *given)], []
    for other in others:
        try:
            codes.append(source.code(name, other, *given))
        except CompileError:
            notes.append(f"it does not compile for sm_{other}, so that was not checked")
    return codes, notes


def prepare_kernel(
    kernel: Any,
    *arguments: Any,
    grid: Extent,
    block: Extent | None = None,
    name: str | None = None,
    args: Mapping[str, Any] | None = None,
    shared_bytes: int = 0,
    cluster: Extent | None = None,
    launches: int = 1,
    dependent: bool = False,
    resident: int | None = None,
    expect: Mapping[str, Any] | None = None,
    whole_vectors: bool = False,
    arch: str | None = None,
    options: Options = (),
    **named: Any,
) -> KernelCheck:
    """See `check_kernel`."""
    blocks, threads = _extent("grid", grid) or (1,), _extent("block", block)
    launches = one_number("launches", launches, upto(MAX_LAUNCHES, 1))
    shared_bytes = one_number(
        "shared_bytes", shared_bytes, upto(MODELLED_CARD.shared_bytes_per_block)
    )
    if dependent and launches == 1:
        raise LabError("a dependent launch needs one before it: ask for 2 launches or more")
    arch, named = arch and str(arch).removeprefix("sm_"), {**(args or {}), **named}
    notes: list[str] = []
    if arch and not arch.rstrip("af").isdigit():
        raise LabError(f"arch={arch!r} is not valid; it takes one such as sm_80")
    if isinstance(kernel, str | os.PathLike):
        path = Path(kernel).expanduser().resolve()
        codes, notes = _from_file(path, name, arch, options, (arguments, named))
    else:
        codes = [compile_kernel(kernel, arch or str(USUAL_ARCH), blocks, threads, arguments, named)]
        path = codes[0].path or Path()
    code = codes[0]
    if not (threads := threads or code.directive("reqntid")):
        raise LabError(f"give {code.name} its threads per block, with --block")
    shared_bytes = max(shared_bytes, code.shared_bytes)
    if resident is None:
        resident = max(MODELLED_CARD.resident_blocks(math.prod(threads)), 1)
    resident = one_number("resident", resident, upto(MAX_BLOCKS, 1))
    clusters = _extent("cluster", cluster) or code.directive("reqnctapercluster") or None
    stream = Stream(
        blocks, threads, clusters, shared_bytes, launches, bool(dependent), resident, whole_vectors
    )
    if "griddepcontrol" in code.ptx and not dependent:
        notes.append(
            "it has griddepcontrol, but no launch overlapped it: add --launches 2 --dependent"
        )
    _require_arrays(code, expect or {})
    usual = [
        KernelRun(each, path, stream, expect or {}, is_optional=each is not code) for each in codes
    ]
    late = replace(usual[0], has_late_peer=True)
    return KernelCheck([*usual * _USUAL_PER_LATE, late], notes)


def _require_arrays(code: Code, expected: Mapping[str, Any]) -> None:
    buffers = [each for each in code.arguments if isinstance(each, Buffer)]
    given = {each.name: each.contents for each in buffers if each.contents is not None}
    for name, wanted in expected.items():
        if name not in given:
            raise LabError(f"to expect a result in {name}, give that array, as in {name}=int32[64]")
        try:
            np.broadcast_to(np.asarray(wanted).astype(given[name].dtype), given[name].shape)
        except (TypeError, ValueError) as error:
            raise LabError(f"what is expected in {name} does not fit it: {error}") from None
    arrays = list({id(array): array for array in given.values()}.values())
    if any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i]):
        raise LabError("two arrays overlap; pass the same array twice, or arrays that are apart")


def check_kernel(
    kernel: Any, *arguments: Any, seed: int = 0, schedules: int = SCHEDULES, **launch: Any
) -> KernelVerdict:
    """Runs a kernel on the CPU under the PTX memory model, and looks for a violation.

    `kernel` is the path of a .cu or .ptx file, or a Triton, numba-cuda or CuTe DSL kernel.
    Arguments go by position or by name; a pointer with none gets zeroed memory. The arrays are not
    changed: the verdict's `arrays` has their final contents.

    grid, block, cluster    a number, or up to three
    name                    which kernel of the file, with any template arguments
    shared_bytes            dynamic shared memory per block
    launches, dependent     launches in one stream, and whether each may overlap the one before
    resident                the most blocks that run at once; by default, as on an H100
    expect                  what arrays must end as under every schedule, by their names
    whole_vectors           whether to assume that a vector access never tears, as PTX does not
    arch, options           one architecture, and the compiler's options, such as -I and -D
    args                    arguments whose names are taken here
    """
    if "grid" not in launch:
        raise LabError("check_kernel needs grid=, the number of blocks")
    return prepare_kernel(kernel, *arguments, **launch).verdict(seed, schedules)
