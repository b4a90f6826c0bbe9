"""Linking device code against NVSHMEM."""

from pathlib import Path

from cuda.bindings import nvjitlink

from ..run.cache import cached
from ..run.programs import nvshmem_headers
from ..spec.errors import Unsupported


def link(cubin: Path, arch: str) -> Path:
    """The relocatable cubin joined with NVSHMEM's device library."""
    library = nvshmem_headers().parent / "lib" / "libnvshmem_device.a"
    if not library.is_file():
        raise Unsupported(f"needs NVSHMEM's {library}: install barrierlab[nvshmem]")

    def build() -> tuple[bytes, list[Path]]:
        linker = nvjitlink.create(1, [f"-arch={arch}"])
        try:
            nvjitlink.add_file(linker, nvjitlink.InputType.CUBIN, str(cubin))
            nvjitlink.add_file(linker, nvjitlink.InputType.LIBRARY, str(library))
            nvjitlink.complete(linker)
            linked = bytearray(nvjitlink.get_linked_cubin_size(linker))
            nvjitlink.get_linked_cubin(linker, linked)
            return bytes(linked), [library]
        finally:
            nvjitlink.destroy(linker)

    return cached((cubin, library), build)
