"""What a safe launch refuses, and that the examples compile. None of it needs a GPU."""

import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from cuda import pathfinder
from targets import CUDA_ARCHS, HIP_ARCHS

from barrierlab.kernel import Parameter, arguments, launch_shape, program
from barrierlab.run.compiler import compile_program, nvrtc
from barrierlab.spec.errors import LabError
from barrierlab.spec.paths import ROOT, include_dir
from barrierlab.spec.sources import struct_dtype

SMOOTH = ROOT / "examples/smooth.cuh"
REFUSALS = Path(__file__).with_name("launch_refusals.cpp")


def array(dtype, size, address=1 << 20, contiguous=True):
    return SimpleNamespace(
        data=SimpleNamespace(ptr=address),
        dtype=np.dtype(dtype),
        nbytes=size * np.dtype(dtype).itemsize,
        flags=SimpleNamespace(c_contiguous=contiguous),
    )


def signature(source, name):
    """The table as the compiler made it, read from the PTX."""
    ptx = compile_program(program(source, name), "sm_90", ptx=True).read_text()
    size, values = re.search(r"bl_signature\[(\d+)\] = {(.*?)}", ptx).groups()
    table = bytes(map(int, values.split(","))).ljust(int(size), b"\0")
    rows = np.frombuffer(table, struct_dtype("host/signature.cuh", "Parameter"), table[0], 8)
    return [Parameter(chr(kind), *rest) for kind, *rest in rows.tolist()]


def launch(blocks=4, threads=64, **changed):
    parameters = signature(SMOOTH, "smooth")
    grid, total = (array("u1", each.bytes) for each in parameters[2:])
    given = {"x": array("f4", 512), "steps": 10, "grid": grid, "total": total} | changed
    return arguments(parameters, [*given.values()], launch_shape(blocks, threads, 0))


@pytest.mark.parametrize("arch", CUDA_ARCHS + HIP_ARCHS)
def test_the_examples_kernel_compiles(arch):
    assert b"smooth" in compile_program(program(SMOOTH, "smooth"), arch).read_bytes()


def test_a_good_launch_gets_its_numbers_in_the_kernels_types():
    steps = launch(blocks=(2, 2), threads=(8, 4, 2), steps=np.int64(7))[1]
    assert (steps.dtype, steps) == (np.int32, 7)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"grid": array("u1", 64)}, "argument 3 is too small a state: 64 bytes"),
        ({"total": array("u1", 1 << 24, address=4100)}, "argument 4 is not aligned"),
        ({"grid": array("u1", 1 << 24, contiguous=False)}, "argument 3 is a state with gaps"),
        ({"grid": np.zeros(1 << 20, "u1")}, "argument 3 must be a CuPy array"),
        ({"blocks": (128, 65)}, "argument 4 takes at most 8192 blocks, not 8320"),
        ({"blocks": 65536}, "argument 3 takes at most 65535 blocks"),
        ({"threads": (8, 5)}, "argument 4 needs whole warps, and 40 threads"),
        ({"x": array("f8", 512)}, "argument 1 must hold float32, not float64"),
        ({"steps": 2**31}, "argument 2 must fit int32"),
        ({"steps": 2**70}, "argument 2 must fit int32"),
        ({"steps": 1.5}, "argument 2 must fit int32"),
        ({"steps": "3"}, "argument 2 must fit int32"),
        ({"extra": 1}, "takes 4 arguments, not 5"),
        ({"blocks": 0}, "blocks=0 is not valid"),
        ({"threads": (1, 2, 3, 4)}, "threads=.* is not valid"),
    ],
)
def test_a_bad_launch_is_refused_with_its_cause(change, cause):
    with pytest.raises(LabError, match=cause):
        launch(**change)


def test_the_signature_tells_every_kind_of_parameter(tmp_path):
    path = tmp_path / "é kernel.cu"
    path.write_text(
        "struct Pair { int a, b; };\n"
        'extern "C" __global__ void k(const volatile double*, void*, Pair*, '
        "unsigned long, bool, Pair) {}\n"
    )
    seen = [(each.kind, each.bytes, each.by_address) for each in signature(path, "k")]
    assert seen == [("f", 8, 1), ("V", 0, 1), ("V", 8, 1), ("u", 8, 0), ("b", 1, 0), ("V", 8, 0)]


def test_an_edit_to_an_included_file_is_compiled(tmp_path):
    (tmp_path / "k.cu").write_text('#include "type.h"\nextern "C" __global__ void k(T) {}\n')
    for name, kind in (("int", "i"), ("float", "f")):
        (tmp_path / "type.h").write_text(f"using T = {name};\n")
        assert signature(tmp_path / "k.cu", "k")[0].kind == kind


def test_the_cuda_launch_refuses_bad_state_and_too_many_blocks(tmp_path):
    nvrtc()  # points the path finder at a conda environment
    headers = pathfinder.find_nvidia_header_directory("cudart")
    runtime = Path(pathfinder.load_nvidia_dynamic_lib("cudart").abs_path)
    build = ["g++", "-std=c++17", f"-I{include_dir()}", f"-I{headers}", REFUSALS, runtime]
    subprocess.run([*build, f"-Wl,-rpath,{runtime.parent}", "-o", tmp_path / "a"], check=True)
    assert subprocess.check_output([tmp_path / "a"], text=True).splitlines()[:4] == [
        "barrierlab: the state is too small: 255 bytes, not 256",
        "barrierlab: the state is too small: 0 bytes, not 256",
        "barrierlab: the state is not aligned to 128 bytes",
        "barrierlab: the barrier takes at most 8192 blocks, not 8320",
    ]
