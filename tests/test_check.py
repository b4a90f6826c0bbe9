"""The CPU checker on our barriers, on known-broken ones, and on what users bring."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import barrierlab as bl
from barrierlab.checking import soak
from barrierlab.checking.gpu import build_injected
from barrierlab.checking.host_bench import MODELLED_CARD
from barrierlab.spec.catalogue import find, shipped_paths
from barrierlab.spec.plan import trial_at

HERE = Path(__file__).parent
CORRECT = (HERE / "correct/generation.cuh").read_text()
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
    "wave_width": ("early release|data race", "warps of 32"),
    "team_erased_arrival": ("deadlock", ""),
    "team_release_loop": ("deadlock", "stride=2"),
}
REFUSED_BEFORE_LAUNCH = {"too_many_blocks"}  # see test_gpu_check.py


def verdict(path, **options):
    (only,) = bl.check(path, on="cpu", **options)
    return only


def edited(folder, old, new, text=CORRECT):
    assert old in text
    (path := folder / "mine.cuh").write_text(text.replace(old, new, 1))
    return path


def command(*arguments):
    line = [sys.executable, "-m", "barrierlab", "check", "--on", "cpu", *map(str, arguments)]
    return subprocess.run(
        line, capture_output=True, text=True, timeout=120, cwd=HERE.parent / "lib"
    )


@pytest.mark.parametrize("name", shipped_paths())
def test_each_barrier_of_ours_passes_and_no_vendors_is_said_to(name):
    result = verdict(name, schedules=400)
    if "host" in find(name)[0].backends:
        assert result.status == "pass", result
        assert result.detail.startswith("no violation in ")
    else:
        assert result.status == "not checked"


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
    assert verdict(path, schedules=400).status == "pass"


def test_a_barrier_that_declares_a_fixed_grid_size_is_not_resized(tmp_path):
    text = (HERE / "broken/resized_grid.cuh").read_text()
    path = edited(tmp_path, "struct Barrier", "// grid_size: fixed\nstruct Barrier", text)
    assert verdict(path, schedules=100).status == "pass"


def test_a_deadlock_names_the_line_the_round_and_both_values(tmp_path):
    text = (HERE / "broken/missing_release.cuh").read_text()
    found = verdict(edited(tmp_path, "+ tally::round)", "+ 2 * tally::round)", text))
    assert "awaits 0x20000, sees 0x10000" in found.detail and "round 0" in found.detail
    assert "wait_until" in found.trace[-1].code


def test_a_spin_on_a_plain_variable_is_a_race(tmp_path):
    found = verdict(edited(tmp_path, "while (*(volatile unsigned*)&", "while (*&"))
    assert found.kind == "data race" and "state+4" in found.detail


def test_an_arrival_left_at_the_end_is_reported(tmp_path):
    text = (HERE / "broken/shared_id.cuh").read_text().replace("UserId(1)", "UserId(group.index)")
    extra = "{ if (group.threads == 64 && group.rank < 32) bl::chip::barrier_arrive(2, 64); }"
    found = verdict(edited(tmp_path, "group.warps()) {}", "group.warps()) " + extra, text))
    assert found.kind == "leftover arrival" and "32 of 64" in found.detail


def test_a_reset_by_exchange_needs_a_fence_before_the_release(tmp_path):
    text = (HERE / "correct/device_variables.cuh").read_text()
    text = text.replace(
        "while (!__syncthreads_and(generation != old)) {}", "while (generation == old) {}"
    )
    text = text.replace(
        "    __threadfence();\n  }", "    __threadfence();\n    __syncthreads();\n  }"
    )
    reset = "atomicExch(&arrivals, 0);\n"
    assert verdict(edited(tmp_path, reset, reset, text), schedules=100).status == "pass"
    assert (
        verdict(edited(tmp_path, reset + "        __threadfence();", reset, text)).kind
        == "deadlock"
    )


def test_wrap_is_reached_in_a_device_variable_too(tmp_path):
    text = (HERE / "correct/device_variables.cuh").read_text()
    found = verdict(edited(tmp_path, "generation != old", "generation > old", text))
    assert found.kind == "deadlock" and "2^32" in found.case


def test_a_header_for_hip_is_run_on_wide_waves(tmp_path):
    text = (HERE / "broken/wave_width.cuh").read_text()
    found = verdict(
        edited(tmp_path, "<= 64 ? bl::sync_warp()", "<= 0 ? void()", text), schedules=50
    )
    assert found.status == "pass"
    narrow = "if (warp_rank() == (block_threads() - 1) / 32 && lane_rank() == 0)"
    text = text.replace("<= 64", "<= 0")
    assert "warps of 64" in verdict(edited(tmp_path, "if (thread_rank() == 0)", narrow, text)).case


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("for (volatile int n = 0;; n = n + 1) {}", "endless loop"),
        ("*(int*)nullptr = 1;", "outside its State"),
        ("(&state->arrivals)[40] = 1;", "outside its State"),
        ("volatile int zero = 0; zero = 7 / zero; __trap();", "crash"),
        ('printf("too few threads\\n"); __trap();', "too few threads"),
        ('asm volatile("membar.gl;");', "that the CPU checker lacks"),
    ],
)
def test_what_cannot_be_run_is_not_checked_and_says_why(tmp_path, statement, cause):
    found = verdict(edited(tmp_path, "__syncthreads();", statement))
    assert found.status == "not checked" and cause in found.detail
    assert "mine.cuh:9" in repr(found) or "lacks" in cause


def test_a_loop_that_keeps_writing_ends_too(tmp_path):
    found = verdict(
        edited(tmp_path, "__threadfence();", "for (;;) atomicAdd(&state->arrivals, 1);")
    )
    assert found.kind == "deadlock" and "keeps running" in found.detail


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


@pytest.mark.parametrize(
    ("argument", "status", "words"),
    [
        ("grid/counter", 0, "no violation in"),
        (HERE / "broken/reuse.cuh", 1, "VIOLATION"),
        ("grid/cooperative", 2, "not checked"),
        ("absent.cuh", 2, "no such file"),
    ],
)
def test_the_exit_status(argument, status, words):
    done = command(argument)
    assert done.returncode == status and words in done.stdout + done.stderr


def test_the_soak_builds_what_it_can_and_names_each_header_that_it_cannot(tmp_path):
    mine = edited(tmp_path, "__syncthreads();", "no_such_name();")
    headers = find([mine, "cluster/tuned", "grid/counter"])
    ((trial, cubin),), errors = soak.build(headers, replace(MODELLED_CARD, arch=80))
    assert trial.header.name == "grid/counter" and cubin.read_bytes().startswith(b"\x7fELF")
    assert "no_such_name" in str(errors["mine"]) and "needs sm_90" in str(errors["cluster/tuned"])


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
    ((_, cubin),) = build_injected([trial_at(header, {"participants": 2})], MODELLED_CARD)
    assert cubin.read_bytes().startswith(b"\x7fELF")
    assert verdict(header.path, schedules=20).status == "pass"
