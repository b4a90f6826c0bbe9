"""A rank's GPU, and the symmetric heap that CUDA IPC or NVSHMEM spreads over all ranks."""

import ctypes
import socket
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from cuda import pathfinder
from cuda.bindings import driver as cu

from ..run.gpu import gpu
from ..spec.errors import KernelLost, Unsupported
from . import nvshmem
from .topology import Placement, device_of
from .world import world

_LINK = cu.CUdevice_P2PAttribute


def _checked(result: tuple[Any, Any]) -> Any:
    """The value from a cuda-bindings call, which returns its status first."""
    cupy.cuda.driver.check_status(int(result[0]))
    return result[1]


@cache
def placements() -> list[Placement]:
    """Takes this rank's GPU, and learns every other's. It must precede any other use of CUDA."""
    runtime, nodes = cupy.cuda.runtime, world().gather(socket.gethostname())
    try:
        devices = range(runtime.getDeviceCount())
    except runtime.CUDARuntimeError as error:
        raise KernelLost("failed", f"rank {world().rank} has no GPU: {error}") from None
    own = device_of(world().rank, nodes, len(devices))
    runtime.setDevice(own)
    gpu()
    uuids = [bytes(_checked(cu.cuDeviceGetUuid(device)).bytes).hex() for device in devices]

    def peers_with(attribute: object) -> frozenset[str]:
        return frozenset(
            uuids[peer]
            for peer in devices
            if peer != own and _checked(cu.cuDeviceGetP2PAttribute(attribute, own, peer))
        )

    reaches = peers_with(_LINK.CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED)
    atomics = peers_with(_LINK.CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED)
    return world().gather(Placement(nodes[world().rank], uuids[own], reaches, atomics))


class IpcHeap:
    def __init__(self, size: int) -> None:
        runtime = cupy.cuda.runtime
        self.base: int = runtime.malloc(size)
        handles, bases, trouble = world().gather(runtime.ipcGetMemHandle(self.base)), [], None
        try:
            for rank, handle in enumerate(handles):
                own = rank == world().rank
                bases.append(self.base if own else runtime.ipcOpenMemHandle(handle))
        except runtime.CUDARuntimeError as error:
            trouble = Unsupported(f"cannot map the memory of rank {len(bases)}: {error}")
        world().settle(trouble)
        self._offsets = np.array(bases, "i8") - self.base

    def connect(self, binary: Path) -> Path:
        """The module to run, once it knows its peers."""
        module = gpu().load(binary)
        gpu().write(module.address("bl_place"), np.array([world().rank, world().size], "u4"))
        gpu().write(module.address("bl_offsets"), self._offsets)
        return binary


class NvshmemHeap:
    """Starts NVSHMEM from a unique id, because its packaged MPI plug-in suits Open MPI alone."""

    _WITH_UNIQUE_ID = 1 << 3

    def __init__(self, size: int) -> None:
        self._library = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("nvshmem_host").abs_path)
        unique_id = _versioned({0: 128})
        if world().rank == 0:
            self._call("nvshmemx_get_uniqueid", unique_id)
        unique_id.raw = world().gather(unique_id.raw)[0]
        attributes = _versioned({0: 144, 16: 128, 24: 24})  # nvshmemx_init_attr_t, args, uid_args
        place = world().rank, world().size
        self._call("nvshmemx_set_attr_uniqueid_args", *place, unique_id, attributes)
        self._call("nvshmemx_hostlib_init_attr", self._WITH_UNIQUE_ID, attributes)
        self._library.nvshmem_malloc.restype = ctypes.c_void_p
        self.base: int = self._library.nvshmem_malloc(ctypes.c_size_t(size))
        if not self.base:
            raise KernelLost("failed", f"rank {world().rank}: NVSHMEM has no room for {size} B")

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._library, function)(*arguments):
            raise KernelLost("failed", f"rank {world().rank}: {function} returned {status}")

    def connect(self, binary: Path) -> Path:
        linked = nvshmem.link(binary, gpu().card.target)
        self._call("nvshmemx_cumodule_init", ctypes.c_void_p(gpu().load(linked).handle))
        return linked


def _versioned(sizes: dict[int, int]) -> "ctypes.Array[ctypes.c_char]":
    """A zeroed NVSHMEM struct. It, and those within it at these offsets, open with a version."""
    struct = ctypes.create_string_buffer(sizes[0])
    for offset, size in sizes.items():
        ctypes.c_int.from_buffer(struct, offset).value = (1 << 16) + size
    return struct


@cache
def heap(transport: str, size: int) -> IpcHeap | NvshmemHeap:
    return IpcHeap(size) if transport == "ipc" else NvshmemHeap(size)
