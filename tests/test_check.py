"""The CPU checker on known-broken barriers, and on what users bring."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import barrierlab as bl
from barrierlab.checking import exploring, soak
from barrierlab.checking.gpu import build_injected, tasks_on
from barrierlab.checking.model_bench import MODELLED_CARD
from barrierlab.checking.verdict import Verdict, Verdicts
from barrierlab.cli import main
from barrierlab.spec.catalogue import find
from barrierlab.spec.plan import task_at

HERE = Path(__file__).parent
CORRECT = (HERE / "correct/generation.cuh").read_text()
# One lap of a header's plan is shorter than this.
LAP = 200
# The kinds of violation that each may show first, and what the case must mention.
BROKEN = {
    "baked_epoch": ("early release", "launch 2"),
    "resized_grid": ("early release|data race|deadlock", "a grid of"),
    "signed_wrap": ("early release|data race", "2^31"),
    "unsigned_wrap": ("early release|data race", "2^32"),
    "reuse": ("deadlock", ""),
    "reset_while_polling": ("deadlock|early release", ""),
    "thread_zero_early": ("early release|data race", ""),
    "missing_release": ("data race", ""),
    "missing_acquire": ("data race", ""),
    "narrow_scope": ("data race", ""),
    "leftover_arrival": ("leftover arrival|data race", ""),
    "shared_id": ("early release|data race", "groups=2"),
    "wrong_parity": ("early release", ""),
    "wrong_byte_count": ("deadlock", ""),
    "early_exit": ("early exit", ""),
    "skipped_peers": ("early release|data race", "participants=3"),
    "wave_width": ("early release|data race", "sm_90"),
    "team_erased_arrival": ("deadlock", ""),
    "team_release_loop": ("deadlock", "stride=2"),
}
REFUSED_BEFORE_LAUNCH = {"too_many_blocks"}  # see test_gpu_check.py


def verdict(path, schedules=LAP, **options):
    (only,) = bl.check(path, on="cpu", schedules=schedules, **options)
    return only


def edited(folder, old, new, text=CORRECT):
    assert old in text
    (path := folder / "mine.cuh").write_text(text.replace(old, new, 1))
    return path


def test_every_broken_example_is_listed():
    assert {path.stem for path in HERE.glob("broken/*.cuh")} == {*BROKEN, *REFUSED_BEFORE_LAUNCH}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_barrier_is_caught_and_its_seed_replays_the_trace(name):
    found = verdict(HERE / f"broken/{name}.cuh")
    kinds, mention = BROKEN[name]
    assert found.status == "violation" and found.kind in kinds.split("|"), found
    assert mention in found.case
    assert 0 < len(found.trace) <= 20 and all(step.where and step.code for step in found.trace)
    assert verdict(HERE / f"broken/{name}.cuh", seed=found.seed, schedules=1) == found


@pytest.mark.parametrize("path", sorted(HERE.glob("correct/*.cuh")), ids=lambda path: path.stem)
def test_a_correct_barrier_in_another_style_raises_no_alarm(path):
    assert (found := verdict(path)), found


def test_a_pass_names_the_type_the_architectures_and_the_shapes(tmp_path):
    text = f"namespace a {{\n{CORRECT}}}\nusing Barrier = a::Barrier;\n"
    covered = verdict(edited(tmp_path, "", "", text)).covered
    assert "type Barrier, which is a::Barrier, for sm_90 and sm_75" in covered
    assert "1 to 300 blocks, 32 to 1,024 threads per block, in one dimension" in covered


def test_a_pass_says_what_it_left_out():
    assert verdict(HERE / "cases/one_dimension.cuh").notes == ("it is right in one dimension only",)
    short = verdict(HERE / "cases/one_dimension.cuh", schedules=5)
    assert "left out" in short.notes[0] and "wrap" not in short.covered


@pytest.mark.parametrize(
    ("name", "declaration"),
    [
        ("broken/resized_grid", "// grid_size: fixed"),
        ("cases/host_zeroes_it", "// zeroed: each launch"),
        ("cases/flags_for_64.bad", "// participants: 1..64"),
        ("cases/fence_on_one_arch.bad", "// min_arch: sm_90"),
    ],
)
def test_a_failure_names_the_declaration_that_would_excuse_it(tmp_path, name, declaration):
    found = verdict(path := HERE / f"{name}.cuh")
    assert found.status == "violation" and f"`{declaration}`" in found.notes[0]
    assert verdict(edited(tmp_path, "", f"{declaration}\n", path.read_text()))


def test_no_declaration_is_offered_for_a_missing_fence():
    assert verdict(HERE / "broken/missing_acquire.cuh").notes == ()


@pytest.mark.parametrize("seed", [5000, 123_457])
def test_wrap_at_an_awkward_size_is_tried_from_any_seed(seed):
    assert "2^32" in verdict(HERE / "cases/modulo_wrap.bad.cuh", seed=seed).case


def test_a_barrier_that_reads_its_state_too_early_for_a_dependent_launch_is_told_so():
    assert "after griddepcontrol.wait" in verdict(HERE / "cases/short_epoch.good.cuh").notes[-1]


def test_a_deadlock_names_the_line_the_round_and_the_value(tmp_path):
    text = (HERE / "broken/missing_release.cuh").read_text()
    found = verdict(edited(tmp_path, "+ tally::round)", "+ 2 * tally::round)", text))
    assert "sees 0x10000" in found.detail and "round 0" in found.detail
    assert "wait_until" in found.trace[-1].code


def test_a_spin_on_a_plain_variable_is_a_violation(tmp_path):
    found = verdict(edited(tmp_path, "while (*(volatile unsigned*)&", "while (*&"))
    assert found.status == "violation"


def test_an_arrival_left_at_the_end_is_reported(tmp_path):
    text = (HERE / "broken/shared_id.cuh").read_text().replace("UserId(1)", "UserId(group.index)")
    extra = "{ if (group.threads == 64 && group.rank < 32) bl::chip::barrier_arrive(2, 64); }"
    found = verdict(edited(tmp_path, "group.warps()) {}", "group.warps()) " + extra, text))
    assert found.kind == "leftover arrival"


def test_wrap_is_reached_in_a_device_variable_too(tmp_path):
    text = (HERE / "correct/device_variables.cuh").read_text()
    found = verdict(edited(tmp_path, "generation != old", "generation > old", text))
    assert found.kind == "deadlock" and "2^32" in found.case


def test_a_header_for_hip_is_run_on_wide_waves(tmp_path):
    text = (HERE / "broken/wave_width.cuh").read_text().replace("<= 64", "<= 0")
    assert "waves of 64" in verdict(edited(tmp_path, "", "", text), schedules=50).covered
    narrow = "if (warp_rank() == (block_threads() - 1) / 32 && lane_rank() == 0)"
    found = verdict(edited(tmp_path, "if (thread_rank() == 0)", narrow, text))
    assert found.status == "violation" and "waves of 64" in found.case


def test_a_header_that_still_declares_the_host_is_accepted(tmp_path):
    assert verdict(edited(tmp_path, "", "// backends: cuda host\n"), schedules=5)


@pytest.mark.parametrize(
    ("statement", "status", "cause"),
    [
        ("(&state->arrivals)[40] = 1;", "violation", "out of bounds"),
        ('printf("too few threads\\n"); __trap();', "violation", "too few threads"),
        ("for (;;) atomicAdd(&state->arrivals, 1);", "not checked", "step limit"),
        ('asm volatile("wgmma.fence.sync.aligned;");', "not checked", "wgmma"),
    ],
)
def test_what_does_not_run_to_its_end_is_named_with_its_line(tmp_path, statement, status, cause):
    found = verdict(edited(tmp_path, "__syncthreads();", statement))
    assert found.status == status and cause in found.detail and "mine.cuh:9" in repr(found)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("__syncthreads();", "no_such_name();", r"mine\.cuh\(9\).*no_such_name"),
        ("void sync()", "void meet()", r'(?s)breaks its family\'s contract.*no member "sync"'),
        ("explicit Barrier(State* state)", "Barrier(State* state, int)", "breaks its family's"),
    ],
)
def test_a_header_that_does_not_compile_is_an_error_that_names_the_cause(
    tmp_path, old, new, message
):
    with pytest.raises(bl.LabError, match=message):
        verdict(edited(tmp_path, old, new))


@pytest.mark.parametrize(
    "options", [{"on": "tpu"}, {"seed": -1}, {"schedules": 0}, {"seed": "1,2"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(bl.LabError, match=next(iter(options))):
        bl.check("grid/counter", **options)


def test_crlf_a_bom_spaces_and_accents_change_nothing(tmp_path):
    source = HERE / "broken/missing_acquire.cuh"
    (folder := tmp_path / "mes barrières (2)").mkdir()
    path = folder / "déjà vu.cuh"
    path.write_text(source.read_text(), encoding="utf-8-sig", newline="\r\n")
    found, clean = verdict(path), verdict(source)
    assert found.detail == clean.detail
    assert [step.code for step in found.trace] == [step.code for step in clean.trace]
    assert any(step.where.startswith("déjà vu.cuh:") for step in found.trace)


def test_include_folders_and_macros_reach_the_compiler(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/fences.h").write_text("#define __threadfence() FENCE\n")
    path = edited(tmp_path, "", "#include <fences.h>\n")
    line = ["check", str(path), "--on=cpu", "--schedules=8", "-I", str(tmp_path / "elsewhere")]
    assert main([*line, "-DFENCE=__threadfence_system()"]) == 0
    assert main([*line, "-D", "FENCE=__threadfence_block()"]) == 1


def test_a_users_own_copy_of_the_headers_is_what_is_checked(tmp_path):
    copy = shutil.copytree(bl.include_dir(), tmp_path / "vendored")
    text = '// backends: cuda hip\n#include "vendored/grid/counter.cuh"\n'
    (path := tmp_path / "mine.cuh").write_text(text + "using Barrier = bl::grid::Counter<>;\n")
    assert "waves of 64" in verdict(path, schedules=20).covered
    counter = copy / "grid/counter.cuh"
    counter.write_text(counter.read_text().replace("fence<Scope::device, Order::acquire>();", ""))
    found = verdict(path)
    assert found.kind == "data race" and "counter.cuh:" in repr(found)


@pytest.mark.parametrize(
    ("argument", "status", "words"),
    [
        ("grid/counter", 0, "no violation in"),
        (HERE / "broken/reuse.cuh", 1, "VIOLATION"),
        ("team/nvshmem", 2, "not checked"),
        ("absent.cuh", 2, "no such file"),
    ],
)
def test_the_exit_status(argument, status, words):
    line = [sys.executable, "-m", "barrierlab", "check", "--on=cpu", "--schedules=50", argument]
    done = subprocess.run(line, capture_output=True, text=True, cwd=HERE.parent / "lib")
    assert done.returncode == status and words in done.stdout + done.stderr


def test_a_pass_on_the_gpu_alone_is_no_pass():
    on_gpu, on_cpu = Verdict("mine", "gpu", "pass", ""), Verdict("mine", "cpu", "not checked", "")
    assert Verdicts([on_cpu, on_gpu]).status == Verdicts([on_gpu]).status == "not checked"
    assert "no pass" in repr(Verdicts([on_gpu]))
    assert Verdicts([replace(on_cpu, status="pass"), on_gpu]).status == "pass"


class Crash(exploring.Scenario):
    source = None

    def play(self, module, seed, usage):
        raise NotImplementedError

    def __reduce__(self):
        return os.abort, ()


def test_a_crash_of_the_checker_exits_with_2(monkeypatch, capsys):
    monkeypatch.setattr("barrierlab.checking.cpu.plan_for", lambda header: [Crash()])
    assert main(["check", "grid/counter", "--on=cpu"]) == 2
    assert "crashed" in capsys.readouterr().out


def test_a_cache_that_cannot_hold_programs_exits_with_2(monkeypatch, capsys):
    def refuse():
        raise OSError("failed to map segment from shared object")

    monkeypatch.setattr(exploring, "library", refuse)
    assert main(["check", "grid/counter", "--on=cpu"]) == 2
    assert "noexec" in capsys.readouterr().err


def test_the_soak_builds_what_it_can_and_names_each_header_that_it_cannot(tmp_path):
    mine = edited(tmp_path, "__syncthreads();", "no_such_name();")
    headers = find([mine, "cluster/tuned", "last_block/tuned"])
    card = replace(MODELLED_CARD, arch=80, target="")
    ((task, cubin),), errors = soak.build(headers, card)
    assert task.header.name == "last_block/tuned" and cubin.read_bytes().startswith(b"\x7fELF")
    assert "no_such_name" in str(errors["mine"]) and "needs sm_90" in str(errors["cluster/tuned"])


def test_the_gpu_checker_builds_for_an_amd_card():
    amd = replace(MODELLED_CARD, arch=0, backend="hip", target="gfx942", warp_size=64)
    (header,) = find("grid/counter")
    tasks = tasks_on(header, amd)
    assert any(task.point["threads"] == 3 * 64 for task in tasks)
    ((_, code),) = build_injected(tasks[:1], amd)
    assert b"gfx942" in code.read_bytes()


def test_the_gpus_compiler_takes_what_users_save_and_include(tmp_path):
    (folder := tmp_path / "mes barrières").mkdir()
    names = ("cstdint", "stdint.h", "cstdio", "cuda_runtime.h")
    includes = "".join(f"#include <{name}>\n" for name in names) + '#include "word.cuh"\n'
    texts = {
        "word.cuh": "using Word = std::uint32_t;\n",
        "déjà vu.cuh": includes + CORRECT.replace("unsigned", "Word"),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    (header,) = find(folder / "déjà vu.cuh")
    ((_, cubin),) = build_injected([task_at(header, {"participants": 2})], MODELLED_CARD)
    assert cubin.read_bytes().startswith(b"\x7fELF")
    assert verdict(header.path, schedules=20)
