"""A modelled GPU with one module loaded, and global memory that lasts from run to run."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import LabError, require_choice
from .launch import Launch, request_of
from .library import BufferRequest, LaunchRequest, RunRequest, ask, library
from .module import Module, SourceLine

MAX_BLOCKS = 1 << 20
MAX_THREADS = 1 << 24
MAX_LAUNCHES = 1 << 12
MAX_BUFFER_BYTES = 1 << 32
DEFAULT_STEPS = 1 << 31
_WORKSPACE_BYTES = 256


@dataclass(frozen=True)
class Buffer:
    """Kernels read and write `array` in place, at `address`."""

    name: str
    array: NDArray[Any]
    address: int


@dataclass(frozen=True)
class Step:
    who: str
    what: str
    ptx_line: int
    instruction: str
    lines: tuple[SourceLine, ...]


@dataclass(frozen=True)
class Finding:
    """Violations: data race, deadlock, misuse, leftover arrival, early exit, out of bounds,
    misaligned, trap, failed assert, alarm. No verdict either way: unmodelled, step limit.
    """

    kind: str
    message: str
    trace: tuple[Step, ...]


@dataclass(frozen=True)
class Outcome:
    """A run goes on after its first data race, so a second finding may say what came of it.

    `timed_out` means that a wait trapped while its peer was only late. That is no finding, but it
    leaves memory in mid-launch. `ordering_lines` are the PTX lines of the fences, strong accesses
    and barrier arrivals that ran. `steps` counts instructions.
    """

    findings: tuple[Finding, ...]
    steps: int
    printed: str
    ordering_lines: frozenset[int]
    timed_out: bool

    @property
    def finding(self) -> Finding | None:
        return self.findings[0] if self.findings else None


class Machine:
    """`variables` holds the bytes of the module's own global and constant variables."""

    def __init__(self, module: Module, warp_size: int = 32) -> None:
        require_choice("warp_size", warp_size, (32, 64))
        self.module, self.warp_size = module, warp_size
        self._buffers: list[Buffer] = []
        self._requests: list[BufferRequest] = []
        self._launches_made = 0
        self.variables: dict[str, Buffer] = {}
        for index, (name, size, is_constant) in enumerate(module.variables):
            self.variables[name] = self.buffer(name, np.zeros(size, "u1"))
            self._requests[index].is_read_only = is_constant
            data = ctypes.c_void_p(self._requests[index].data)
            library().bl_initialise(module.handle, index, data)

    def buffer(
        self, name: str, array: NDArray[Any], *, offset: int = 0, witness: bool = False
    ) -> Buffer:
        """Makes `array` global memory, `offset` bytes past a very round address.

        Accesses to a `witness` are never stale, never race and order nothing.
        """
        if not (array.flags.forc and array.flags.writeable) or array.dtype.hasobject:
            raise LabError(f"{name} must be a contiguous, writable array of numbers")
        if not 0 <= offset <= MAX_BUFFER_BYTES - array.nbytes or offset % 8:
            raise LabError(f"{name} must end within 4 GiB, at an offset that is a multiple of 8")
        address = library().bl_buffer_address(len(self._buffers)) + offset
        self._buffers.append(Buffer(name, array, address))
        self._requests.append(
            BufferRequest(name.encode(), array.ctypes.data, array.nbytes, offset, witness)
        )
        return self._buffers[-1]

    def run(
        self,
        launches: Launch | Sequence[Launch],
        seed: int = 0,
        *,
        resident_blocks: int = 0,
        shuffle_blocks: bool = False,
        late_peer: bool = False,
        weak_values: bool = False,
        whole_vectors: bool = False,
        alarm: int | None = None,
        max_steps: int = DEFAULT_STEPS,
    ) -> Outcome:
        """Runs the launches of one stream under the schedule that `seed` decides.

        At most `resident_blocks` run at once, or as many as an H100 has threads for, and they start
        in order unless `shuffle_blocks`. With `late_peer`, a block or a warp stalls until the
        others have outlasted any bounded wait. With `weak_values`, racing weak accesses show the
        values that PTX allows, and not only their race. With `whole_vectors`, a strong vector
        access never tears, which CUB assumes and PTX does not promise. The run stops when the
        32-bit word at the address `alarm` is no longer 0.
        """
        listed = [launches] if isinstance(launches, Launch) else launches
        requests = [request_of(launch, self.module) for launch in listed]
        _require_size(requests, resident_blocks)
        # Each grid gets the zeroed workspace in which cooperative groups keep their grid barrier.
        workspaces = np.zeros((len(requests), _WORKSPACE_BYTES), "u1")
        first_workspace = library().bl_buffer_address(len(self._buffers))
        for number, request in enumerate(requests):
            request.workspace = first_workspace + number * _WORKSPACE_BYTES
        workspace = BufferRequest(b"grid workspace", workspaces.ctypes.data, workspaces.nbytes)
        buffers = [*self._requests, workspace]
        run = RunRequest(
            buffers=(BufferRequest * len(buffers))(*buffers),
            launches=(LaunchRequest * len(requests))(*requests),
            alarm=None if alarm is None else self._host_address(alarm),
            seed=seed,
            most_steps=max_steps,
            first_grid_id=self._launches_made + 1,
            buffer_count=len(buffers),
            launch_count=len(requests),
            warp_size=self.warp_size,
            resident_blocks=resident_blocks,
            shuffles_blocks=shuffle_blocks,
            has_late_peer=late_peer,
            has_weak_values=weak_values,
            has_whole_vectors=whole_vectors,
        )
        self._launches_made += len(requests)
        answer = ask("bl_run", self.module.handle, ctypes.byref(run))
        return Outcome(
            tuple(self._finding(*finding) for finding in answer["findings"]),
            answer["steps"],
            answer["printed"],
            frozenset(answer["ordering_lines"]),
            bool(answer["timed_out"]),
        )

    def _host_address(self, address: int) -> int:
        for buffer in self._buffers:
            if 0 <= address - buffer.address <= buffer.array.nbytes - 4:
                return int(buffer.array.ctypes.data) + address - buffer.address
        raise LabError(f"{address:#x} is not the address of a word in any buffer")

    def _finding(self, kind: str, message: str, steps: list[tuple[int, str, str]]) -> Finding:
        trace = tuple(
            Step(who, what, line, self.module.instruction(line), self.module.source_lines(line))
            for line, who, what in steps
        )
        if kind == "unmodelled":
            message = f"`{trace[-1].instruction}`: {message}"
        return Finding(kind, message, trace)


def _require_size(requests: Sequence[LaunchRequest], resident_blocks: int) -> None:
    blocks = sum(prod(request.grid) for request in requests)
    threads = sum(prod(request.grid) * prod(request.block) for request in requests)
    if not 1 <= len(requests) <= MAX_LAUNCHES:
        raise LabError(f"a run has 1 to {MAX_LAUNCHES:,} launches, not {len(requests):,}")
    if blocks > MAX_BLOCKS or threads > MAX_THREADS:
        raise LabError(
            f"the run has {blocks:,} blocks and {threads:,} threads; "
            f"the limits are {MAX_BLOCKS:,} and {MAX_THREADS:,}"
        )
    least = max(prod(request.cluster) for request in requests)
    if resident_blocks != 0 and not least <= resident_blocks <= MAX_BLOCKS:
        raise LabError(f"resident blocks are {least} to {MAX_BLOCKS:,}, not {resident_blocks:,}")
