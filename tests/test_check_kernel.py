"""Whole kernels: files as people write them, their arguments, and how they are launched."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import barrierlab as bl
from barrierlab.checking.kernels.declarations import declarations
from barrierlab.checking.ptx import compile_ptx
from barrierlab.cli import main
from barrierlab.run.programs import Program

HERE = Path(__file__).parent
PROGRAM = HERE / "whole_kernels/program.cu"
SCALE = """extern "C" __global__ void scale(float* data, float factor, int count, long long shift) {
  if (int(threadIdx.x) < count + shift) data[threadIdx.x] *= factor;
}
"""
WAIT_FOR_ALL = """__global__ void meet(unsigned* arrivals) {
  if (threadIdx.x == 0) {
    atomicAdd(arrivals, 1);
    while (*(volatile unsigned*)arrivals < gridDim.x) {}
  }
}
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="mine.cu", **how):
        (tmp_path / name).write_text(text, **how)
        return tmp_path / name

    return save


@pytest.fixture
def command(capsys):
    def run(path, options):
        status = main(["check", str(path), "--schedules=20", *shlex.split(options)])
        return status, "".join(capsys.readouterr())

    return run


def test_a_program_with_host_code_and_a_template_kernel_gives_its_arrays_back():
    values, sums = np.linspace(-50, 49, 100, dtype="f4"), np.zeros(2, "f4")
    found = bl.check_kernel(PROGRAM, values, sums, 100, grid=2, block=64, schedules=20)
    assert found and found.barrier == "sums::block_sums<float, 64>"
    assert found.arrays["sums"].tolist() == [abs(values[:64]).sum(), abs(values[64:]).sum()]
    assert not sums.any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--block 64 --arg count=100 -DFORGET_THE_BARRIER", "data race"),
        ("--block 32 --arg count=100", "`blockDim.x == threads`"),
        ("--block 64 --arg count=100 --arg values=[99]", "out of bounds"),
        (
            "--block 64 --arg 2=100 --arg values=[100]=-1 --arg sums=[2] --expect sums=64",
            "36.0, not",
        ),
    ],
)
def test_each_kind_of_violation_exits_with_1(command, options, words):
    status, output = command(PROGRAM, f"--grid 2 {options}")
    assert status == 1 and words in output


def test_pointers_get_zeroed_memory_and_a_trace_names_the_users_lines(command):
    status, output = command(HERE / "cases/splitk_release.bad.cu", "--grid 4 --block 64")
    assert status == 1 and "splitk_release.bad.cu:11  tile[threadIdx.x] +=" in output
    assert command(HERE / "cases/splitk_release.good.cu", "--grid 4 --block 64")[0] == 0


def test_a_bom_crlf_and_an_awkward_name_change_nothing(saved):
    text = (HERE / "cases/splitk_release.bad.cu").read_text()
    path = saved(text, "déjà 'vu'.cu", encoding="utf-8-sig", newline="\r\n")
    found = bl.check_kernel(path, grid=4, block=64)
    assert found.trace[0].where == "déjà 'vu'.cu:11" and found.trace[0].code.startswith("tile[")
    assert bl.check_kernel(path, grid=4, block=64, seed=found.seed, schedules=1) == found


def test_ptx_takes_scalars_by_position(saved, tmp_path):
    path = saved(compile_ptx(Program(SCALE), 80), "scale.ptx")
    found = bl.check_kernel(path, np.ones(4, "f4"), 2.5, 5, -2, grid=1, block=32, schedules=4)
    assert found.arrays["arg0"].tolist() == [2.5, 2.5, 2.5, 1] and "sm_80" in found.covered


def test_a_ptx_file_with_no_line_information_is_traced_by_its_own_lines(saved, command):
    text = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p) {\n"
    text += ".reg .b64 a; .reg .b32 v;\nld.param.u64 a, [p]; mov.u32 v, %tid.x;\n"
    text += "st.global.u32 [a], v;\nret;\n}\n"
    status, output = command(saved(text, "k.ptx"), "--grid 1 --block 2")
    assert status == 1 and "k.ptx:7" in output
    status, output = command(saved(text.replace("ret;\n}", "ret"), "k.ptx"), "--grid 1 --block 2")
    assert status == 2 and "line" in output


def test_an_array_from_a_file_and_one_that_is_passed_twice(saved, tmp_path, command):
    np.save(tmp_path / "data.npy", np.full(4, 3, "f4"))
    options = f"--grid 1 --block 4 --arg data={tmp_path}/data.npy --arg factor=0.5 --arg count=4"
    assert command(saved(SCALE), f"{options} --arg shift=0 --expect data=1.5")[0] == 0
    shift = saved(
        "__global__ void k(int* to, int* from) { to[threadIdx.x] = from[threadIdx.x ^ 1]; }"
    )
    array = np.arange(2, dtype="i4")
    assert bl.check_kernel(shift, array, array.copy(), grid=1, block=2, schedules=4)
    assert bl.check_kernel(shift, array, array, grid=1, block=2).kind == "data race"


def test_a_grid_that_is_not_resident_deadlocks(saved, command):
    assert command(saved(WAIT_FOR_ALL), "--grid 4 --block 32")[0] == 0
    status, output = command(saved(WAIT_FOR_ALL), "--grid 4 --block 32 --resident 3")
    assert status == 1 and "deadlock" in output and "--resident" in output
    assert bl.check_kernel(saved(WAIT_FOR_ALL), grid=265, block=1024).kind == "deadlock"


def test_shapes_shared_memory_and_clusters_reach_the_kernel(saved, command):
    text = """__global__ void k(unsigned* out) {
      extern __shared__ unsigned slots[];
      asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(slots[threadIdx.x + 4 * threadIdx.y]));
      if (blockIdx.y == 2 && blockIdx.x == 1 && threadIdx.y == 1)
        out[threadIdx.x] = slots[threadIdx.x + 4];
    }"""
    options = "--grid 2,3 --block 4x2 --cluster 2 --arg out=[4] --expect out=2"
    assert command(saved(text), f"{options} --shared-bytes 32")[0] == 0
    status, output = command(saved(text), options)
    assert status == 1 and "--shared-bytes" in output


def test_a_pass_says_that_it_did_not_overlap_launches_or_that_results_vary(saved):
    found = bl.check_kernel(HERE / "cases/pdl_early_load.bad.cu", grid=2, block=64, schedules=4)
    assert found and "--dependent" in found.notes[0]
    tickets = saved("__global__ void k(int* t) { t[1 + blockIdx.x] = atomicAdd(t, 1); }")
    found = bl.check_kernel(tickets, np.zeros(9, "i4"), grid=8, block=1, schedules=20)
    assert found.notes == ("what is left in t depends on the schedule",)


def test_both_sides_of_a_branch_on_the_architecture_are_run(saved):
    text = (HERE / "cases/splitk_release.good.cu").read_text()
    fence = "    __threadfence();\n"
    path = saved(text.replace(fence, f"#if __CUDA_ARCH__ > 800\n{fence}#endif\n"))
    assert "sm_75" in bl.check_kernel(path, grid=4, block=64).case
    assert bl.check_kernel(path, grid=4, block=64, arch="sm_86", schedules=20)


def test_what_the_compiler_made_is_what_runs(saved, command):
    path = saved("__global__ void k(float* x, float tiny) { *x = tiny * 2 > 0; }")
    options = "--grid 1 --block 1 --arg tiny=1e-40 --arg x=[1] --expect x=1"
    assert command(path, options)[0] == 0 and command(path, f"{options} --fast-math")[0] == 1


def test_a_kernel_is_chosen_by_any_of_its_names(saved):
    text = "#define KERNEL(name, value) __global__ void name(int* out) { *out = value; }\n"
    text += "KERNEL(one, 1)\nnamespace a { KERNEL(two, 2) }\n"
    text += "template <int n> static __global__ void any(int* out) { *out = n; }\n"
    for name, value in {"one": 1, "two": 2, "a::two": 2, "_Z3onePi": 1, "any<7>": 7}.items():
        found = bl.check_kernel(
            saved(text), np.zeros(1, "i4"), name=name, grid=1, block=1, schedules=1
        )
        assert [array[0] for array in found.arrays.values()] == [value]


def test_host_code_in_an_included_file_is_named_with_a_remedy(saved, command):
    saved('inline void fail() { fprintf(stderr, "no"); }', "common.h")
    status, output = command(saved('#include "common.h"\n' + WAIT_FOR_ALL), "--grid 1 --block 1")
    assert status == 2 and "common.h(1)" in output and "__CUDACC_RTC__" in output


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("float.h", "FLT_EPSILON"),
        ("climits", "INT_MAX"),
        ("math.h", "INFINITY"),
        ("algorithm", "std::max(1, 2)"),
    ],
)
def test_standard_headers_serve_device_code(saved, header, value):
    path = saved(f"#include <{header}>\n__global__ void k(float* x) {{ *x = {value}; }}")
    assert bl.check_kernel(path, np.zeros(1, "f4"), grid=1, block=1, schedules=1).arrays["x"] > 0


def test_a_state_parameter_gets_a_zeroed_state(saved):
    text = """#include "grid/counter.cuh"
    #include "host/state_of.cuh"
    __global__ void k(bl::StateOf<bl::grid::Counter<>> of, int* out) {
      out[blockIdx.x] = 1;
      bl::grid::Counter<>(of.state).sync();
      out[2 + blockIdx.x] = out[1 - blockIdx.x];
    }"""
    out = np.zeros(4, "i4")
    assert bl.check_kernel(saved(text), out=out, grid=2, block=1, expect={"out": 1}, schedules=20)


def test_a_whole_kernels_fences_are_mutated(command):
    status, output = command(HERE / "cases/splitk_release.good.cu", "--grid 4 --block 64 --mutate")
    assert status == 0 and output.count("caught (data race)") == 4
    assert "splitk_release.good.cu:14: drop this two-way fence" in output


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (SCALE, "", "--grid 4 --block 64"),
        (SCALE, "--grid 1 --block 1", "--arg factor=VALUE"),
        (SCALE, "--grid 1 --block 1 --arg size=1", "it has: data, factor, count, shift"),
        (SCALE, "--grid 1 --block 1 --arg factor=1 --arg count=1.5", "one int32"),
        (SCALE, "--grid 1 --block 1 --arg factor=one", "not a number"),
        (SCALE, "--grid 1 --block 1 --arg data=int32[4]", "must hold float32"),
        (SCALE, "--grid 1 --block 1 --arg data=[99999999999]", "at most"),
        (SCALE, "--grid 1 --block 1 --arg data=absent.npy", "absent.npy"),
        (WAIT_FOR_ALL, "--grid 1", "--block"),
        (WAIT_FOR_ALL, "--grid 0 --block 1", "positive"),
        (WAIT_FOR_ALL, "--grid 1 --block 2048", "limit of 1024"),
        (WAIT_FOR_ALL, "--grid 99999999 --block 1", "the limits are"),
        (WAIT_FOR_ALL, "--grid 3 --block 1 --cluster 2", "whole clusters"),
        (WAIT_FOR_ALL, "--grid 1 --block 1 --dependent", "2 launches"),
        (WAIT_FOR_ALL, "--grid 1 --block 1 --expect arrivals=1", "give that array"),
        (WAIT_FOR_ALL, "--grid 1 --block 1 --kernel other", "it has: meet"),
        (WAIT_FOR_ALL, "--grid 1 --block 1 --on gpu", "CPU only"),
        (WAIT_FOR_ALL + SCALE, "--grid 1 --block 1", "meet, scale: choose one"),
        ("template <class T> __global__ void k(T*) {}", "--grid 1 --block 1", "'k<float, 128>'"),
        ("int main() {}", "--grid 1 --block 1", "has no kernel"),
        (
            "__global__ void k() { oops(); }",
            "--grid 1 --block 1",
            'mine.cu(1): error: identifier "oops"',
        ),
        ("#include <absent.h>\n__global__ void k() {}", "--grid 1 --block 1", "absent.h"),
        (
            '__global__ void k() { asm("wgmma.fence.sync.aligned;"); }',
            "--grid 1 --block 1",
            "mine.cu:1",
        ),
    ],
)
def test_what_cannot_be_checked_exits_with_2_and_names_the_cause(
    saved, command, text, options, words
):
    status, output = command(saved(text), options)
    assert status == 2 and words in output and "Traceback" not in output


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"{}();\"'\n#", "/*", "*/", "//", "namespace ", "__global__ k"])))
def test_declarations_never_overlap_whatever_the_text(pieces):
    found = list(declarations(text := "".join(pieces)))
    ends = [0, *(place for each in found for place in (each.start, each.end)), len(text)]
    assert ends == sorted(ends)
    for each in found:
        assert each.kernel() is None or each.kernel()[0]
