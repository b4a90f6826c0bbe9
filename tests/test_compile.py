"""Every barrier compiles for the architectures that it declares, and edits are never missed."""

import itertools
import re

import pytest
from targets import CUDA_ARCHS, HIP_ARCHS

from barrierlab.checking.points import points_of
from barrierlab.run.compiler import compile_all, compile_program
from barrierlab.run.programs import program_of, task_program
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import CompileError
from barrierlab.spec.paths import include_dir
from barrierlab.spec.plan import task_at


def targets(header):
    """All for a recommended primitive; else one of AMD's, since its check compiles NVIDIA's."""
    cuda = [arch for arch in CUDA_ARCHS if int(arch[3:]) >= header.min_arch]
    hip = list(HIP_ARCHS) if "hip" in header.backends else []
    if header.name.endswith("/tuned"):
        return cuda + hip
    return hip[1:2]


def build(header, arch, **point):
    task = task_at(header, {**points_of(header.family)[0], **point})
    return compile_program(task_program(task), arch).read_bytes()


@pytest.mark.parametrize(
    ("header", "arch"),
    [pytest.param(h, arch, id=f"{h.name}-{arch}") for h in find() for arch in targets(h)],
)
def test_every_barrier_compiles_for_what_it_declares(header, arch):
    assert b"bl_minimal" in build(header, arch)


@pytest.mark.parametrize(("turn", "arch"), list(enumerate(["sm_75", "sm_90", "gfx942"])))
def test_every_reduction_compiles(turn, arch):
    """Each target gets every type and every operator, paired in another way."""
    (header,) = find("allreduce/tuned")
    ops = header.tunables["op"]
    choices = zip(header.tunables["dtype"], itertools.cycle(ops[2 * turn :] + ops[: 2 * turn]))
    binaries = [build(header, arch, dtype=dtype, op=op) for dtype, op in choices]
    assert all(b"bl_minimal" in binary for binary in binaries)


@pytest.mark.parametrize("arch", CUDA_ARCHS)
@pytest.mark.parametrize("name", ["floor", "gate", "traffic"])
def test_the_harness_kernels_compile(name, arch):
    assert compile_program(program_of(f"harness/{name}.cuh"), arch).read_bytes()[:4] == b"\x7fELF"


def test_an_older_cuda_gets_an_error_that_says_so():
    older = "#undef __CUDACC_VER_MAJOR__\n#define __CUDACC_VER_MAJOR__ 11\n"
    with pytest.raises(CompileError, match=r"need CUDA 12\.1 or later"):
        compile_program(program_of(body=older + '#include "grid/tuned.cuh"\n'), "sm_80")


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("sm_80", ["fence.acq_rel.gpu", "ld.acquire.gpu"]),
        ("sm_90", ["fence.release.gpu", "ld.relaxed.gpu", "fence.acquire.gpu"]),
    ],
)
def test_a_release_and_an_acquiring_poll_take_one_full_fence_at_most(arch, expected):
    body = """using namespace bl;
        __global__ void k(u32* word) {
          fence<Scope::device, Order::release>();
          wait_until<Scope::device, Order::acquire>(word, Equals{}, 1);
        }"""
    ptx = compile_program(program_of("platform/platform.cuh", body=body), arch, ptx=True)
    found = re.findall(r"(?:fence|ld)\.\w+\.gpu", ptx.read_text())
    assert list(dict.fromkeys(found)) == expected


def test_a_missing_part_of_the_toolkit_is_named():
    with pytest.raises(CompileError, match="Install nvidia-cuda-crt"):
        compile_program(program_of(body='#include "crt/absent.h"'), "sm_90")


def test_a_compile_error_names_the_users_file_and_line(tmp_path):
    path = tmp_path / "mine.cuh"
    path.write_text("struct Barrier {\n  struct State {};\n  nonsense here;\n};\n")
    with pytest.raises(CompileError, match=r"mine\.cuh\(3\)"):
        build(find(path)[0], "sm_90")


def test_compiling_many_keeps_their_order_and_their_errors(tmp_path, monkeypatch):
    monkeypatch.setenv("BARRIERLAB_CACHE", str(tmp_path))
    names = ["one", "two", "one", "three"]
    programs = [program_of(body=f'extern "C" __global__ void k_{n}() {{}}') for n in names]
    for name, cubin in zip(names, compile_all(programs, "sm_90"), strict=True):
        assert f"k_{name}".encode() in cubin.read_bytes()
    with pytest.raises(CompileError, match="nonsense"):
        compile_all([*programs, program_of(body="nonsense"), program_of()], "sm_90")


def test_an_edit_to_an_included_file_is_compiled_and_makes_results_stale(tmp_path):
    path, inner = tmp_path / "mine.cuh", tmp_path / "inner.cuh"
    path.write_text('// type: Mine\n#include "inner.cuh"\n')
    seen = []
    for backoff, comment in ((0, ""), (64, ""), (64, "// only a comment")):
        inner.write_text(
            f'#include "grid/counter.cuh"\nusing Mine = bl::grid::Counter<{backoff}>;{comment}\n'
        )
        seen.append((build(find(path)[0], "sm_90"), find(path)[0].source_hash()))
    assert seen[0][0] != seen[1][0]
    assert seen[0][1] != seen[1][1] == seen[2][1]


def test_ptx_and_amd_builtins_stand_only_in_the_platform():
    elsewhere = [p for p in include_dir().rglob("*.cuh") if "platform" not in p.parts]
    words = ("asm(", "asm volatile", "__builtin_amdgcn")
    assert elsewhere
    assert [p.name for p in elsewhere if any(word in p.read_text() for word in words)] == []
