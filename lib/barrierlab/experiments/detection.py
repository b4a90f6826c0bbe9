"""Which faults of kernels the CPU checker, plain GPU runs and compute-sanitizer each catch."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..checking.exploring import load_executor
from ..checking.kernels.check import check_kernel, prepare_kernel
from ..checking.kernels.cuda_source import AS_NVCC_DOES
from ..run.compiler import build
from ..run.gpu import gpu
from ..run.hardware import require_gpu
from ..run.programs import Program, include_line
from ..run.worker import GPU_WORKER, Worker
from ..spec.card import Card, Shape
from ..spec.errors import KernelLost, LabError
from ..spec.paths import ROOT, child_environment
from ..spec.sources import read_source

CASES = ROOT / "tests" / "cases"
GPU_RUNS = 200
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")
CPU, GPU, SANITIZER = "CPU checker", "GPU runs", "compute-sanitizer"
_SCHEDULES, _SANITIZER_DEADLINE_S = 100, 60
_FEATURES_FROM = {90: "cluster|cp.async.bulk|GridDependency|griddepcontrol", 80: "memcpy_async"}
_TOOL_FAILED = re.compile("= Error: (?!Race|Potential)")

Row = dict[str, Any]


def faulty(*names: str) -> list[Path]:
    return [CASES / f"{name}.bad.cu" for name in names]


def summary_of(path: Path) -> str:
    return read_source(path).partition("\n")[0].removeprefix("// ")


def launch_of(path: Path) -> dict[str, Any]:
    """What `check_kernel` needs, from a case's opening comments."""
    text = read_source(path)
    pattern = r"// launch: (\d+) blocks? of (\d+) threads(?:, (\d+) times)?(.*)"
    ((grid, block, launches, rest),) = re.findall(pattern, text)
    buffers = re.findall(r"(\w+), (\d+) words?", "".join(re.findall("// zero-filled.*", text)))
    return {
        "grid": int(grid),
        "block": int(block),
        "launches": int(launches or 1),
        "dependent": "programmatic" in rest,
        "args": {name: f"[{words}]" for name, words in buffers},
    }


@dataclass(frozen=True)
class _Kernel:
    """`expected` is what its mended twin leaves in each buffer, on the CPU."""

    path: Path
    binary: Path
    entry: str
    launch: dict[str, Any]
    expected: list[np.ndarray]


def _run_on_gpu(kernel: _Kernel, runs: int) -> int:
    """How many runs left other results than the twin's."""
    from ..run.gpu.common import cupy

    cupy.cuda.set_allocator(None)  # a pool would hide the ends of the buffers from memcheck
    device, launch, wrong = gpu(), kernel.launch, 0
    function, on = device.load(kernel.binary).function(kernel.entry), device.stream()
    pairs = [(device.allocate(each.nbytes), each) for each in kernel.expected]
    shape, how = Shape(launch["grid"], launch["block"]), launch["dependent"] and "dependent"
    for _ in range(runs):
        for memory, expected in pairs:
            device.zero(memory.ptr, expected.nbytes, on)
        for _ in range(launch["launches"]):
            function.launch(shape, [memory for memory, _ in pairs], on, how or "plain")
        device.wait(on, 10)
        wrong += any(device.read(m.ptr, "u1", e.nbytes).tobytes() != e.tobytes() for m, e in pairs)
    return wrong


def _plain_runs(kernel: _Kernel) -> Row:
    try:
        wrong = GPU_WORKER.call(_run_on_gpu, kernel, GPU_RUNS)
    except KernelLost as lost:
        GPU_WORKER.close()
        return {"catches": 1, "seen": "a hang" if lost.status == "hung" else "a trap or a fault"}
    return {"catches": wrong, "seen": f"wrong in {wrong} of {GPU_RUNS}" if wrong else ""}


def _sanitize(kernels: Sequence[_Kernel], tool: str) -> set[Path]:
    """The files that the tool names. A fault ends the process, so another runs those after it."""
    named: set[Path] = set()
    while kernels:
        command = ["compute-sanitizer", f"--tool={tool}", "--report-api-errors=no"]
        if tool == "memcheck":
            command.append("--padding=64")  # or a read past one buffer would land in the next
        done = subprocess.run(
            [*command, "--print-limit=0", sys.executable, "-m", __name__],
            input=pickle.dumps(kernels),
            capture_output=True,
            env=child_environment(),
            timeout=_SANITIZER_DEADLINE_S,
        )
        output = done.stdout.decode(errors="replace")
        if not (begun := output.count("next kernel")) or _TOOL_FAILED.search(output):
            raise LabError(" ".join((output + done.stderr.decode()).replace("=", "").split())[:200])
        named |= {kernel.path for kernel in kernels if f"{kernel.path.name}:" in output}
        kernels = kernels[begun:]
    return named


def _sanitize_all(kernels: Sequence[_Kernel]) -> list[Row]:
    """Runs in the GPU's worker, so that it waits for its turn on the card."""
    try:
        with ThreadPoolExecutor() as pool:
            named = list(pool.map(lambda tool: _sanitize(kernels, tool), SANITIZER_TOOLS))
    except (LabError, subprocess.TimeoutExpired) as error:
        return [_skipped(f"compute-sanitizer did not run: {error}")] * len(kernels)
    by_tool = dict(zip(SANITIZER_TOOLS, named, strict=True))
    caught = ([tool for tool, paths in by_tool.items() if each.path in paths] for each in kernels)
    return [{"catches": len(tools), "seen": ", ".join(tools)} for tools in caught]


def _skipped(reason: str) -> Row:
    return {"status": "skipped", "reason": reason}


def _refusal(path: Path, card: Card) -> str:
    if card.backend != "cuda":
        return "these kernels need an NVIDIA card"
    text = read_source(path)
    for least, features in _FEATURES_FROM.items():
        if card.arch < least and re.search(features, text):
            return f"needs compute capability {least / 10}"
    return ""


def _compiled(path: Path, card: Card) -> _Kernel:
    twin, launch = path.with_name(path.name.replace(".bad.", ".good.")), launch_of(path)
    if not (mended := check_kernel(twin, schedules=1, **launch)):
        raise LabError(f"{twin} does not pass: {mended.detail}")
    (binary,) = build(card, Program(AS_NVCC_DOES + include_line(path), (path,), ("-lineinfo",)))
    entry = prepare_kernel(path, **launch).plan[0].code.entry
    return _Kernel(path, binary, entry, launch, list(mended.arrays.values()))


def _prepared(path: Path, card: Card) -> tuple[Row, _Kernel | None]:
    verdict = check_kernel(path, schedules=_SCHEDULES, **launch_of(path))
    on_cpu = {"catches": int(verdict.status == "violation"), "seen": verdict.kind}
    return on_cpu, None if _refusal(path, card) else _compiled(path, card)


def _prepare_apart(path: Path, card: Card) -> tuple[Row, _Kernel | None]:
    """In a process of its own, since NVRTC's threads wait on its locks."""
    with closing(Worker()) as worker:
        on_cpu, kernel = worker.call(_prepared, path, card)
    return on_cpu, kernel


def measure(paths: Sequence[Path]) -> Iterator[Row]:
    """A row for each kernel and check. `seen` says how the fault showed, if it did."""
    card = require_gpu()
    load_executor()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        prepared = list(pool.map(lambda path: _prepare_apart(path, card), paths))
    kernels = [kernel for _, kernel in prepared if kernel]
    found = {(path, CPU): row for path, (row, _) in zip(paths, prepared, strict=True)}
    found |= {(kernel.path, GPU): _plain_runs(kernel) for kernel in kernels}
    sanitized = [_skipped("compute-sanitizer is not on the PATH")] * len(kernels)
    if kernels and shutil.which("compute-sanitizer"):
        GPU_WORKER.close()  # a card may admit one process only
        sanitized = GPU_WORKER.call(_sanitize_all, kernels, silence_s=10 * _SANITIZER_DEADLINE_S)
    found |= {(each.path, SANITIZER): row for each, row in zip(kernels, sanitized, strict=True)}
    for path in paths:
        for check in (CPU, GPU, SANITIZER):
            row = found.get((path, check)) or _skipped(_refusal(path, card))
            yield {"barrier": path.name.removesuffix(".bad.cu"), "check": check, **row}


if __name__ == "__main__":
    for each in pickle.load(sys.stdin.buffer):
        print("next kernel", flush=True)
        _run_on_gpu(each, 3)
