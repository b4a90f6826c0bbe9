"""Builds the executor's C++ once, and calls it."""

import ctypes
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_char_p, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Any

from ...run.cache import cached
from ...spec.errors import CompileError, LabError, Unsupported

_SOURCES = Path(__file__).parent
_OPTIONS = ("-std=c++17", "-fPIC", "-pipe", "-fvisibility=hidden", "-ffp-contract=off")
# The reader runs once for a module, so it is left unoptimised to shorten the build, except for the
# arithmetic that it hands to the interpreter.
_ARITHMETIC = ("floats.cpp", "integers.cpp")
# The model keeps its state in globals, so a process makes one call at a time.
_LOCK = RLock()


class BufferRequest(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("data", c_void_p),
        ("bytes", c_uint64),
        ("offset", c_uint64),
        ("is_witness", c_uint32),
        ("is_read_only", c_uint32),
    )


class LaunchRequest(ctypes.Structure):
    _fields_ = (
        ("parameters", c_char_p),
        ("workspace", c_uint64),
        ("kernel", c_uint32),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("cluster", c_uint32 * 3),
        ("has_clusters", c_uint32),
        ("shared_bytes", c_uint32),
        ("blocks_per_device", c_uint32),
        ("start", c_uint32),
    )


class RunRequest(ctypes.Structure):
    _fields_ = (
        ("buffers", POINTER(BufferRequest)),
        ("launches", POINTER(LaunchRequest)),
        ("alarm", c_void_p),
        ("seed", c_uint64),
        ("most_steps", c_uint64),
        ("first_grid_id", c_uint64),
        ("buffer_count", c_uint32),
        ("launch_count", c_uint32),
        ("warp_size", c_uint32),
        ("resident_blocks", c_uint32),
        ("shuffles_blocks", c_uint32),
        ("has_late_peer", c_uint32),
        ("has_weak_values", c_uint32),
        ("has_whole_vectors", c_uint32),
    )


def _compile(arguments: Sequence[str | Path], source: str = "") -> None:
    done = subprocess.run(["g++", *arguments], input=os.fsencode(source), capture_output=True)
    if done.returncode:
        raise CompileError(f"g++ cannot build the PTX executor:\n{os.fsdecode(done.stderr)}")


def _build() -> tuple[bytes, list[Path]]:
    if shutil.which("g++") is None:
        raise Unsupported("needs g++ on the PATH: install GCC 11 or later")
    reader = sorted(_SOURCES.glob("ptx/*.cpp"))
    units = [
        ("-O2", sorted(_SOURCES.glob("model/*.cpp"))),
        ("-O1", [path for path in reader if path.name in _ARITHMETIC]),
        ("-O0", [path for path in reader if path.name not in _ARITHMETIC]),
    ]
    with tempfile.TemporaryDirectory() as folder:

        def compile_unit(level: str, paths: list[Path]) -> Path:
            source = "".join(f'#include "{path.relative_to(_SOURCES)}"\n' for path in paths)
            output = Path(folder, f"{level[1:]}.o")
            _compile([*_OPTIONS, level, f"-I{_SOURCES}", "-c", "-xc++", "-", "-o", output], source)
            return output

        with ThreadPoolExecutor() as pool:
            objects = list(pool.map(lambda unit: compile_unit(*unit), units))
        _compile(["-shared", "-Wl,-Bsymbolic", *objects, "-o", f"{folder}/library"])
        return Path(folder, "library").read_bytes(), [
            *_SOURCES.glob("*/*.cpp"),
            *_SOURCES.glob("*/*.h"),
            Path(__file__),
        ]


@cache
def _load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(cached(("PTX executor", _SOURCES, os.uname().machine), _build)))
    for function in (loaded.bl_parse, loaded.bl_source_lines, loaded.bl_run):
        function.restype = c_char_p
    loaded.bl_buffer_address.restype = c_uint64
    return loaded


def library() -> ctypes.CDLL:
    with _LOCK:
        return _load()


def ask(function: str, *arguments: object) -> dict[str, Any]:
    """Calls a function that answers in JSON, and raises the error that it names, if any."""
    with _LOCK:
        reply = getattr(library(), function)(*arguments)
    answer: dict[str, Any] = json.loads(reply.decode(errors="replace"))
    if "error" in answer:
        raise LabError(answer["error"])
    return answer
