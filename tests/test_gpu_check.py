"""The GPU checker. The catalogue's own run through it is the soak: see docs/checking.md."""

import subprocess
import sys
from pathlib import Path

import pytest

import barrierlab as bl
from barrierlab.run.hardware import require_gpu

pytestmark = pytest.mark.gpu
HERE = Path(__file__).parent


def verdict(path):
    (only,) = bl.check(path, on="gpu")
    return only


@pytest.mark.parametrize(
    ("name", "mention"),
    [
        ("baked_epoch", "launch 2"),
        ("unsigned_wrap", "2^32"),
        ("thread_zero_early", ""),
    ],
)
def test_a_broken_barrier_is_caught(name, mention):
    found = verdict(HERE / f"broken/{name}.cuh")
    assert found.status == "violation" and mention in found.case, found


def test_a_pass_on_the_gpu_alone_is_no_pass():
    verdicts = bl.check(HERE / "cases/cooperative_groups.good.cuh", on="gpu")
    assert [verdict.status for verdict in verdicts] == ["pass"]
    assert verdicts.status == "not checked"


def test_a_state_that_the_host_zeroes_is_zeroed_for_checks_and_sweeps(tmp_path):
    text = (HERE / "cases/host_zeroes_it.cuh").read_text()
    (path := tmp_path / "mine.cuh").write_text(f"// zeroed: each launch\n// dimensions: 1\n{text}")
    assert verdict(path).status == "pass"
    table = bl.sweep(path, participants=4, dimensions=[1, 2])
    assert sorted(table["status"]) == ["ok", "skipped"]


def test_plain_cuda_passes_and_can_be_swept():
    path = HERE / "correct/device_variables.cuh"
    assert verdict(path).status == "pass"
    assert bl.sweep(path, participants=4)["median_ns"].iloc[0] > 0


def test_a_barrier_with_much_shared_memory_is_not_called_hung_beside_traffic():
    assert verdict("pipeline/bulk_peer").status == "pass" or require_gpu().arch < 90


def test_a_missing_acquire_shows_as_stale_data(tmp_path):
    text = (bl.include_dir() / "grid/counter.cuh").read_text().replace('"../', '"')
    (path := tmp_path / "mine.cuh").write_text(
        text.replace("fence<Scope::device, Order::acquire>();", "")
    )
    assert verdict(path).kind == "stale data"


def test_a_hang_names_the_participant_the_round_and_both_values(tmp_path):
    text = (HERE / "broken/missing_release.cuh").read_text()
    (path := tmp_path / "mine.cuh").write_text(
        text.replace("+ tally::round)", "+ 2 * tally::round)")
    )
    detail = verdict(path).detail
    assert "participant 0 is stuck in round 0" in detail
    assert "awaits 0x20000 and sees 0x10000" in detail
    assert verdict("grid/counter").status == "pass"


def test_more_blocks_than_fit_are_refused():
    by_threads = require_gpu().resident_blocks(256)
    table = bl.sweep(HERE / "broken/too_many_blocks.cuh", participants=[2, by_threads])
    assert dict(zip(table["participants"], table["status"], strict=True)) == {
        2: "ok",
        by_threads: "skipped",
    }


def test_the_soak_passes_a_sound_barrier_and_fails_a_broken_one():
    sound = ["block/named", "allgather/tuned", "dependency/tuned", "last_block/tuned"]
    names = [*sound, str(HERE / "broken/thread_zero_early.cuh")]
    line = [sys.executable, "-m", "barrierlab.checking.soak", "--rounds", "20000", *names]
    done = subprocess.run(
        line, capture_output=True, text=True, timeout=120, cwd=HERE.parent / "lib"
    )
    assert done.returncode == 1
    assert done.stdout.count("no violation; 20000 rounds") == len(sound)
    assert "thread_zero_early: VIOLATION" in done.stdout
