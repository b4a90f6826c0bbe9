"""One schedule of a whole kernel's launches on the executor."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..executor import Launch, Machine, Module
from ..exploring import Scenario, Usage, zeros
from ..scenarios import TIMED_OUT, Finding
from ..traces import finding_of
from ..verdict import counted
from .code import Buffer, Code

# Copying and comparing so much of an array takes about as long as one instruction.
_BYTES_PER_STEP = 8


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
        parts = [f"{counted(grid, 'block')} of {counted(block, 'thread')}"]
        if self.cluster:
            parts.append(f"in clusters of {' × '.join(map(str, self.cluster))}")
        if self.resident < math.prod(self.grid):
            parts.append(f"at most {self.resident} resident")
        if self.launches > 1:
            kind = "dependent launches" if self.dependent else "launches"
            parts.append(f"{self.launches} {kind}")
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
