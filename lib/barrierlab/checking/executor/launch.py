"""One launch, and the limits that CUDA and the executor set on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np

from ...spec.errors import LabError, require_choice
from .library import LaunchRequest
from .module import Extent, Kernel, Module, Parameter

MAX_THREADS_PER_BLOCK = 1024
MAX_CLUSTER_BLOCKS = 16
MAX_SHARED_BYTES = 227 << 10
_STARTS = ("after completion", "dependent", "concurrent")
_FLOATS = {"f16": "<f2", "f32": "<f4", "f64": "<f8"}

Argument = int | float | bytes | np.generic


@dataclass(frozen=True)
class Launch:
    """`arguments` has one item for each parameter, or is the bytes of them all.

    `start` says when it may begin, after the launch before it in the same run: once that is
    complete, once all its blocks have let their dependents start, or at once.
    `blocks_per_device` spreads the blocks over devices, which only system scope holds together.
    """

    kernel: str
    grid: int | Sequence[int]
    block: int | Sequence[int]
    arguments: Sequence[Argument] | bytes = ()
    shared_bytes: int = 0
    cluster: int | Sequence[int] | None = None
    start: Literal["after completion", "dependent", "concurrent"] = "after completion"
    blocks_per_device: int = 0


def _extent(name: str, given: int | Sequence[int]) -> Extent:
    sizes = [int(size) for size in given] if isinstance(given, Sequence) else [int(given)]
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1 or max(sizes) >= 2**31:
        raise LabError(f"{name}={given!r} is not one to three sizes, each from 1 to 2^31 - 1")
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


def _bytes_of(argument: Argument, parameter: Parameter) -> bytes:
    if isinstance(argument, bytes | np.generic):
        raw = argument if isinstance(argument, bytes) else argument.tobytes()
    elif parameter.type in _FLOATS:
        raw = np.array(argument, _FLOATS[parameter.type]).tobytes()
    elif isinstance(argument, float):
        raw = np.array(argument, "<f8" if parameter.bytes == 8 else "<f4").tobytes()
        if not parameter.type.startswith("b"):
            raise LabError(f"{parameter.name} is an integer, and was given {argument}")
    elif -(256**parameter.bytes) // 2 <= argument < 256**parameter.bytes:
        raw = argument.to_bytes(parameter.bytes, "little", signed=argument < 0)
    else:
        raise LabError(f"{argument} does not fit the {parameter.bytes} bytes of {parameter.name}")
    if len(raw) != parameter.bytes:
        raise LabError(f"{parameter.name} has {parameter.bytes} bytes, and was given {len(raw)}")
    return raw


def _packed(kernel: Kernel, arguments: Sequence[Argument] | bytes) -> bytes:
    size = max((each.offset + each.bytes for each in kernel.parameters), default=0)
    if isinstance(arguments, bytes):
        if len(arguments) < size:
            raise LabError(f"{kernel.name} takes {size} bytes, and was given {len(arguments)}")
        return arguments
    if len(arguments) != len(kernel.parameters):
        taken = len(kernel.parameters)
        raise LabError(f"{kernel.name} takes {taken} arguments, and was given {len(arguments)}")
    packed = bytearray(size)
    for argument, parameter in zip(arguments, kernel.parameters, strict=True):
        end = parameter.offset + parameter.bytes
        packed[parameter.offset : end] = _bytes_of(argument, parameter)
    return bytes(packed)


def _require_block(kernel: Kernel, block: Extent) -> None:
    most = min(MAX_THREADS_PER_BLOCK, prod(kernel.largest_block or (MAX_THREADS_PER_BLOCK,)))
    if prod(block) > most:
        raise LabError(f"a block of {prod(block)} threads is over {kernel.name}'s limit of {most}")
    if kernel.required_block not in (None, block):
        raise LabError(f"{kernel.name} requires blocks of {kernel.required_block}, not {block}")


def _cluster(kernel: Kernel, launch: Launch, grid: Extent) -> Extent:
    cluster = _extent("cluster", launch.cluster or kernel.required_cluster or 1)
    if kernel.required_cluster not in (None, cluster):
        raise LabError(f"{kernel.name} requires clusters of {kernel.required_cluster}")
    if prod(cluster) > MAX_CLUSTER_BLOCKS:
        raise LabError(f"a cluster has {prod(cluster)} blocks; the limit is {MAX_CLUSTER_BLOCKS}")
    if any(blocks % size for blocks, size in zip(grid, cluster, strict=True)):
        raise LabError(f"a grid of {grid} is not whole clusters of {cluster}")
    if launch.blocks_per_device < 0 or launch.blocks_per_device % prod(cluster):
        raise LabError(f"{launch.blocks_per_device} blocks per device are not whole clusters")
    return cluster


def request_of(launch: Launch, module: Module) -> LaunchRequest:
    require_choice("kernel", launch.kernel, module.kernels)
    require_choice("start", launch.start, _STARTS)
    kernel = module.kernels[launch.kernel]
    grid, block = _extent("grid", launch.grid), _extent("block", launch.block)
    _require_block(kernel, block)
    if not 0 <= launch.shared_bytes <= MAX_SHARED_BYTES:
        raise LabError(f"shared memory is 0 to {MAX_SHARED_BYTES} bytes, not {launch.shared_bytes}")
    return LaunchRequest(
        parameters=_packed(kernel, launch.arguments),
        kernel=kernel.index,
        grid=grid,
        block=block,
        cluster=_cluster(kernel, launch, grid),
        has_clusters=bool(launch.cluster or kernel.required_cluster),
        shared_bytes=launch.shared_bytes,
        blocks_per_device=launch.blocks_per_device,
        start=_STARTS.index(launch.start),
    )
