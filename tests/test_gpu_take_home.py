"""The examples, run as a user runs them, and launches that must be refused on a real card."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import barrierlab as bl
from barrierlab.run.hardware import require_gpu
from barrierlab.run.worker import GPU_WORKER
from barrierlab.spec.paths import ROOT

pytestmark = pytest.mark.gpu
EXAMPLES = ROOT / "examples"


def smoothed(ring, steps):
    for _ in range(steps):
        ring = np.roll(ring, 1) + np.roll(ring, -1)
        ring = ring / ring.mean()
    return ring


def assert_prints_the_answer(*command):
    printed = subprocess.check_output(command, text=True, timeout=300).split()[-2:]
    expected = smoothed(np.arange(256.0 * require_gpu().sm_count), 10)[:2]
    np.testing.assert_allclose([*map(float, printed)], expected, rtol=1e-4)


def nvcc(source, folder):
    flags = ["-std=c++17", "-arch=native", "-x", "cu", f"-I{bl.include_dir()}"]
    subprocess.run(["nvcc", *flags, source, "-o", folder / "built"], check=True)
    return folder / "built"


def test_from_cupy():
    assert_prints_the_answer(sys.executable, EXAMPLES / "from_cupy.py")


@pytest.mark.nvidia
def test_from_nvcc(tmp_path):
    assert_prints_the_answer(nvcc(EXAMPLES / "from_nvcc.cu", tmp_path))


@pytest.mark.nvidia
def test_from_torch():
    pytest.importorskip("torch")
    assert_prints_the_answer(sys.executable, EXAMPLES / "from_torch.py")


@pytest.mark.nvidia
def test_the_cuda_launch_refuses_and_launches_nothing(tmp_path):
    built = nvcc(Path(__file__).with_name("launch_refusals.cpp"), tmp_path)
    lines = subprocess.check_output([built], text=True).splitlines()
    causes = ["too small", "too small", "not aligned", "at most 8192", "whole warps", "be resident"]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


def refuse_then_reuse():
    """In the worker: the refusals, what they left in x, and good launches on the same states."""
    smooth = bl.Kernel(EXAMPLES / "smooth.cuh", "smooth")
    import cupy

    grid, total = smooth.new_states()
    most = smooth.resident_blocks(256)
    x = cupy.arange(2 * 256 * (most + 1), dtype="float32")
    reasons = []
    for blocks, threads, state in (
        (most + 1, 256, total),
        (2, 40, total),
        (2, 2048, total),
        (2, 256, total[:-1]),
        (2, 256, cupy.zeros(total.size + 4, "u1")[4:]),
    ):
        with pytest.raises(bl.LabError) as refusal:
            smooth(blocks, threads, x, 10, grid, state)
        reasons.append(str(refusal.value))
    untouched = bool((x == cupy.arange(x.size)).all())
    rings = []
    for blocks in (most, 3, most):
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.arange(2 * 256 * blocks, dtype="float32")
            smooth(blocks, 256, x, 4, grid, total)
            rings.append(x[: 256 * blocks].get())
    return reasons, untouched, rings


def test_the_python_launch_refuses_and_its_states_serve_any_grid():
    reasons, untouched, rings = GPU_WORKER.call(refuse_then_reuse)
    causes = ["be resident", "whole warps", "threads per block", "too small", "not aligned"]
    assert all(cause in reason for cause, reason in zip(causes, reasons, strict=True))
    assert untouched
    for ring in rings:
        np.testing.assert_allclose(ring, smoothed(np.arange(ring.size), 4), rtol=1e-4)
