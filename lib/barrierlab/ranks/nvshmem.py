"""Finding NVSHMEM, and compiling and linking device code against it."""

from pathlib import Path

from cuda import pathfinder
from cuda.bindings import nvjitlink

from ..compiler import Program, cached
from ..errors import Unsupported


def _headers() -> Path:
    if folder := pathfinder.find_nvidia_header_directory("nvshmem"):
        return Path(folder)
    raise Unsupported("needs NVSHMEM: install barrierlab[nvshmem]")


def options() -> tuple[str, ...]:
    return (f"-I{_headers()}", "-rdc=true", "-default-device")


def link(cubin: Path, arch: str) -> Path:
    """The relocatable cubin joined with NVSHMEM's device library."""
    library = _headers().parent / "lib" / "libnvshmem_device.a"
    if not library.is_file():
        raise Unsupported(f"needs NVSHMEM's {library}: install barrierlab[nvshmem]")

    def build() -> bytes:
        linker = nvjitlink.create(1, [f"-arch={arch}"])
        try:
            nvjitlink.add_file(linker, nvjitlink.InputType.CUBIN, str(cubin))
            nvjitlink.add_file(linker, nvjitlink.InputType.LIBRARY, str(library))
            nvjitlink.complete(linker)
            linked = bytearray(nvjitlink.get_linked_cubin_size(linker))
            nvjitlink.get_linked_cubin(linker, linked)
            return bytes(linked)
        finally:
            nvjitlink.destroy(linker)

    return cached(Program(cubin.name, ()), (str(library), str(library.stat().st_mtime)), build)
