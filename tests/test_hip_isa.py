"""What the HIP back end compiles to. No AMD card has run it, so this is the evidence that we have.

The expected sequences are those of the memory model tables in LLVM's AMDGPU user guide.
"""

import re
import subprocess
from functools import cache

import pytest
from targets import HIP_ARCHS

from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of

KERNELS = {
    "poll": "out[0] = load<Scope::device>(word);",
    "poll_system": "out[0] = load<Scope::system>(word);",
    "signal": "store<Scope::device>(word, 1);",
    "count": "add<Scope::device>(word, 1);",
    "release": "out[0] = 1; fence<Scope::device, Order::release>(); store<Scope::device>(word, 1);",
    "release_system": "out[0] = 1; store<Scope::system, Order::release>(word, 1);",
    "acquire": "wait_until<Scope::device, Order::acquire>(word, Equals{}, 1); out[0] = out[1];",
    "read_cycles": "out[0] = cycles();",
    "read_time": "out[0] = nanoseconds();",
    "pause": "spin_for(out[0]);",
    "deadline": "spin_until(out[0]);",
    "vendor": "vendor_grid_sync();",
}


def listing(program, arch):
    command = ["llvm-objdump-19", "-d", compile_program(program, arch)]
    return re.sub(r"\s*//.*", "", subprocess.check_output(command, text=True))


@cache
def disassembled(arch, *options):
    body = "using namespace bl;\n" + "".join(
        f'extern "C" __global__ void {name}(u32* word, u32* out) {{ {code} }}\n'
        for name, code in KERNELS.items()
    )
    program = program_of("platform/vendor_grid_sync.cuh", body=body, options=options)
    _, *parts = re.split(r"(?m)^\w+ <(\w+)>:$", listing(program, arch))
    return dict(zip(parts[::2], parts[1::2], strict=True))


WALL_CLOCK = {
    "gfx90a": "s_memrealtime",
    "gfx942": "s_memrealtime",
    "gfx1100": "MSG_RTN_GET_REALTIME",
}
# For each kernel, instructions that must come in this order.
SEQUENCES = {
    "gfx90a": {
        "poll": [r"global_load_dword .* glc"],
        "release": ["global_store", r"vmcnt\(0\)", "global_store"],
        "release_system": ["global_store", "buffer_wbl2", r"vmcnt\(0\)", "global_store"],
        "acquire": [r"global_load.* glc", r"vmcnt\(0\)", "buffer_wbinvl1_vol", "global_load"],
        "read_cycles": ["s_memtime"],
        "pause": ["s_memtime", "s_memtime", "0xfffff"],
        "vendor": ["s_barrier", "ds_gws_barrier", "s_barrier"],
    },
    # Each die has an L2 of its own, so a release at device scope already writes it back.
    "gfx942": {
        "poll": [r"global_load_dword .*\] sc1"],
        "poll_system": [r"global_load_dword .* sc0 sc1"],
        "signal": [r"global_store_dword .*\] sc1"],
        "release": ["global_store", "buffer_wbl2 sc1", r"vmcnt\(0\)", "global_store.* sc1"],
        "release_system": ["global_store", "buffer_wbl2 sc0 sc1", r"vmcnt\(0\)", "sc0 sc1"],
        "acquire": [r"global_load.* sc1", r"vmcnt\(0\)", "buffer_inv sc1", "global_load"],
        "read_cycles": ["s_memtime"],
        "pause": ["s_memtime", "s_memtime", "0xfffff"],
        "vendor": ["buffer_wbl2 sc1", "s_barrier", "global_atomic_add", "s_barrier"],
    },
    "gfx1100": {
        "poll": [r"global_load_b32 .* glc"],
        "release": ["global_store", "s_waitcnt_vscnt null, 0x0", "global_store"],
        "acquire": [r"global_load.* glc", r"vmcnt\(0\)", "gl1_inv", "gl0_inv", "global_load"],
        "read_cycles": [WALL_CLOCK["gfx1100"]],
        "deadline": [WALL_CLOCK["gfx1100"]],
        "pause": ["SHADER_CYCLES, 0, 20", "SHADER_CYCLES, 0, 20", "0xfffff"],
        "vendor": ["s_barrier", "global_atomic_add", "s_barrier"],
    },
}
INVALIDATION, WRITE_BACK = "buffer_(wbinvl1|inv|gl._inv)", "buffer_wbl2|s_waitcnt_vscnt"


@pytest.mark.parametrize(("arch", "kernel"), [(a, k) for a in HIP_ARCHS for k in SEQUENCES[a]])
def test_each_operation_has_its_instructions(arch, kernel):
    assert re.search("(?s:.*?)".join(SEQUENCES[arch][kernel]), disassembled(arch)[kernel])


@pytest.mark.parametrize("arch", HIP_ARCHS)
def test_fences_go_one_way_and_relaxed_accesses_have_none(arch):
    code = disassembled(arch)
    assert not re.search(INVALIDATION, code["release"])
    assert not re.search(WRITE_BACK, code["acquire"])
    for kernel in ("poll", "signal", "count"):
        assert not re.search(f"{INVALIDATION}|{WRITE_BACK}", code[kernel])


@pytest.mark.parametrize("kernel", ["read_cycles", "deadline", "acquire"])
def test_only_the_pause_reads_the_20_bit_counter(kernel):
    assert "SHADER_CYCLES" not in disassembled("gfx1100")[kernel]


@pytest.mark.parametrize("arch", HIP_ARCHS)
def test_time_follows_the_cards_wall_clock_rate(arch):
    def ns_per_tick(*options):
        code = disassembled(arch, *options)["read_time"]
        return int(re.search(rf"{WALL_CLOCK[arch]}(?s:.*?)s_mul_i32 .*, (\d+)", code)[1])

    assert ns_per_tick() == 10
    assert ns_per_tick("-DBL_WALL_CLOCK_KHZ=25000") == 40


@pytest.mark.parametrize("arch", HIP_ARCHS)
def test_the_gpu_checker_can_delay_every_access(arch):
    plain, injected = disassembled(arch), disassembled(arch, "-DBL_INJECT")
    for kernel in ("poll", "signal", "count", "release"):
        assert "s_sleep" in injected[kernel]
        assert "s_sleep" not in plain[kernel]


@pytest.mark.parametrize("arch", HIP_ARCHS)
def test_the_tuned_grid_barrier_releases_before_it_arrives_and_acquires_after(arch):
    kernel = 'extern "C" __global__ void k(Grid::State* s, int* x) { *x = 1; Grid(s).sync(); }'
    code = listing(
        program_of("grid/tuned.cuh", body=f"using Grid = bl::grid::Tuned;{kernel}"), arch
    )
    release = r"vmcnt\(0\)" if arch == "gfx90a" else WRITE_BACK
    assert re.search(f"(?s)_store.*({release}).*_atomic_add.*{INVALIDATION}.*s_barrier", code)
