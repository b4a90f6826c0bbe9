"""`check_kernel`: one kernel, launched as its user says, under many schedules of the model."""

import linecache
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ...spec.axes import one_number, upto
from ...spec.errors import CompileError, LabError, Unsupported
from ...spec.sources import Options, compiler_options, read_source
from ..executor import Launch, Machine, Module
from ..executor.machine import MAX_BLOCKS, MAX_LAUNCHES
from ..exploring import SCHEDULES, Scenario, Usage, explore, zeros
from ..model_bench import MODELLED_CARD
from ..mutation import Mutation, mutate_plan
from ..ptx import USUAL_ARCH, architectures
from ..scenarios import TIMED_OUT, Finding, Step
from ..traces import finding_of
from ..verdict import Verdict, listed, of_finding
from .code import Buffer, Code, bind, choose_entry, ptx_parameters, source_name
from .cuda_source import CudaSource
from .dsl import compile_kernel

Extent = int | Sequence[int]
_OLDEST_ARCH = 75
_USUAL_PER_LATE = 3
_STRONG_VECTOR = re.compile(r"\.(relaxed|acquire|release|volatile)\S*\.v[248]\.")
# Copying and comparing so much of an array takes about as long as one instruction.
_BYTES_PER_STEP = 8


@dataclass(frozen=True, repr=False)
class KernelVerdict(Verdict):
    """After a pass, `arrays` has what the first schedule left in each array that was given."""

    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Stream:
    """How the kernel is launched."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    cluster: tuple[int, ...] | None
    shared_bytes: int
    launches: int
    dependent: bool
    resident: int
    whole_vectors: bool

    def __str__(self) -> str:
        grid, block = (" × ".join(map(str, extent)) for extent in (self.grid, self.block))
        parts = [f"{grid} block{'s' * (grid != '1')} of {block} thread{'s' * (block != '1')}"]
        if self.cluster:
            parts.append(f"in clusters of {' × '.join(map(str, self.cluster))}")
        if self.resident < math.prod(self.grid):
            parts.append(f"at most {self.resident} resident")
        if self.launches > 1:
            parts.append(f"{self.launches} {'dependent ' * self.dependent}launches")
        if self.whole_vectors:
            parts.append("taking vector accesses as indivisible")
        return ", ".join(parts)


@dataclass(frozen=True)
class _Ptx:
    text: str

    def ptx(self) -> str:
        return self.text


@dataclass(eq=False)
class KernelRun(Scenario):
    code: Code
    path: Path
    stream: Stream
    expected: Mapping[str, Any]
    has_late_peer: bool = False
    is_optional: bool = False
    least_schedules = 8

    def __post_init__(self) -> None:
        self.source, self.helps_mutation = _Ptx(self.code.ptx), not self.has_late_peer

    def play(self, module: Module, seed: int, usage: Usage) -> None:
        machine, stream = Machine(module), self.stream
        arguments, arrays = self._place(machine)
        launch = Launch(
            self.code.entry,
            stream.grid,
            stream.block,
            arguments,
            stream.shared_bytes,
            stream.cluster,
        )
        later = replace(launch, start="dependent") if stream.dependent else launch
        launches = [launch, *[later] * (stream.launches - 1)]
        outcome = machine.run(
            launches,
            seed,
            resident_blocks=stream.resident,
            late_peer=self.has_late_peer,
            whole_vectors=stream.whole_vectors,
        )
        usage.add(outcome)
        usage.steps += sum(array.nbytes for array in arrays.values()) // _BYTES_PER_STEP
        if outcome.finding:
            raise finding_of(outcome.finding, self.path, outcome.printed)
        if outcome.timed_out and not self.has_late_peer:
            raise Finding(TIMED_OUT, "")
        if not outcome.timed_out:
            self._compare(arrays, usage)

    def _place(self, machine: Machine) -> tuple[list[Any], dict[str, np.ndarray]]:
        """An array that is passed twice is one buffer."""
        arguments: list[Any] = []
        placed, arrays = {}, {}
        for each in self.code.arguments:
            if not isinstance(each, Buffer):
                arguments.append(each)
                continue
            key = id(each if each.contents is None else each.contents)
            if key not in placed:
                array = zeros(each.bytes) if each.contents is None else each.contents.copy()
                placed[key] = machine.buffer(each.name, array)
            if each.contents is not None:
                arrays[each.name] = placed[key].array
            arguments.append(placed[key].address.to_bytes(8, "little"))
        return arguments, arrays

    def _compare(self, arrays: dict[str, np.ndarray], usage: Usage) -> None:
        for name, wanted in self.expected.items():
            array = arrays[name]
            wanted = np.broadcast_to(np.asarray(wanted).astype(array.dtype), array.shape)
            both_nan = (array != array) & (wanted != wanted)
            for index in np.flatnonzero((array != wanted) & ~both_nan)[:1]:
                told = f"{name}[{index}] ends as {array.flat[index]}, not {wanted.flat[index]}"
                raise Finding("wrong result", told)
        first, varying = usage.result = usage.result or (arrays, set())
        varying |= {name for name in arrays if arrays[name].tobytes() != first[name].tobytes()}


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


@dataclass(frozen=True)
class KernelCheck:
    """A kernel that is ready to be judged or mutated."""

    plan: Sequence[KernelRun]
    notes: Sequence[str]

    def verdict(self, seed: int = 0, schedules: int = SCHEDULES) -> KernelVerdict:
        seed = one_number("seed", seed, upto(2**31))
        schedules = one_number("schedules", schedules, upto(10**7, 1))
        name, stream = self.plan[0].code.name, self.plan[0].stream
        try:
            done = explore(self.plan, range(seed, seed + schedules))
        except Unsupported as error:
            return KernelVerdict(name, "cpu", "not checked", str(error))
        if finding := done.finding:
            run = self.plan[done.seed % len(self.plan)]
            late = "a very late peer" if run.has_late_peer else ""
            verdict = of_finding(name, "cpu", finding, str(stream), run.code.target, late)
            told = {
                "seed": done.seed,
                "notes": (*_advice(run, finding), *self._if_vectors_tear(schedules)),
                "trace": _in_cell(run, finding),
            }
            return KernelVerdict(**vars(verdict) | told)
        ran = [self.plan[place] for place, usage in done.usage.items() if usage.schedules]
        if not ran:
            return KernelVerdict(name, "cpu", "not checked", done.why_nothing_ran)
        covered = f"for {listed(run.code.target for run in ran)}; {stream}"
        if any(run.has_late_peer for run in ran):
            covered += "; with a very late peer"
        notes = [*self.notes, *done.notes]
        for place, finding in done.set_aside.items():
            notes.append(
                f"it was not checked for {self.plan[place].code.target}: {finding.message}"
            )
        results = [usage.result for usage in done.usage.values() if usage.result] or [({}, set())]
        if varying := sorted(set().union(*(names for _, names in results))):
            notes.append(f"what is left in {listed(varying)} depends on the schedule")
        detail = f"no violation in {done.schedules} schedule{'s' * (done.schedules != 1)}"
        facts = {"covered": covered, "notes": tuple(dict.fromkeys(notes)), "arrays": results[0][0]}
        return KernelVerdict(name, "cpu", "pass", detail, **facts)

    def _if_vectors_tear(self, schedules: int) -> list[str]:
        first = self.plan[0]
        if first.stream.whole_vectors or not _STRONG_VECTOR.search(first.code.ptx):
            return []
        stream = replace(first.stream, whole_vectors=True)
        whole = {id(run): replace(run, stream=stream) for run in self.plan}
        if explore([whole[id(run)] for run in self.plan], range(max(schedules, 100))).finding:
            return []
        return [
            "it fails only if a vector access tears, as PTX allows; --whole-vectors rules that out"
        ]

    def mutations(self, schedules: int = SCHEDULES) -> list[Mutation]:
        return mutate_plan(self.plan[0].code.name, self.plan[0].path, self.plan, schedules)


def _in_cell(run: KernelRun, finding: Finding) -> tuple[Step, ...]:
    """A notebook's cell is no file, and only this process has its lines."""

    def placed(step: Step) -> Step:
        file, _, line = step.where.rpartition(":")
        if file != run.path.name or run.path.is_file():
            return step
        code = linecache.getline(str(run.path), int(line)).strip()
        return replace(step, where=f"line {line}", code=code or step.code)

    return tuple(map(placed, finding.steps))


def _advice(run: KernelRun, finding: Finding) -> tuple[str, ...]:
    """What may be wrong with the launch, and not with the kernel."""
    stream, notes = run.stream, []
    if finding.kind == "deadlock" and stream.resident < math.prod(stream.grid):
        notes.append(f"only {stream.resident} blocks run at once; --resident changes that")
    if finding.kind in ("out of bounds", "misaligned"):
        for each in run.code.arguments:
            if isinstance(each, Buffer) and each.contents is None and each.name in finding.message:
                size = f"{each.bytes:,} zeroed bytes"
                notes.append(f"{each.name} had {size}; --arg {each.name}=TYPE[COUNT] changes that")
        if "shared" in finding.message and ".extern .shared" in run.code.ptx:
            size = f"{stream.shared_bytes} bytes of dynamic shared memory"
            notes.append(f"it had {size}; --shared-bytes changes that")
    if run.is_optional:
        notes.append(f"if it is not meant for {run.code.target}, name its architecture with --arch")
    return tuple(notes)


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
