"""How long sweeps take, whether two agree, and whether the harness adds anything. Needs a GPU.

python benchmarks/sweep_speed.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import barrierlab as bl
from barrierlab.run.hardware import require_gpu
from barrierlab.run.worker import GPU_WORKER

BARRIERS = ["grid/cooperative", "grid/libcudacxx", "grid/counter", "grid/sharded", "grid/tuned"]

FIRST_FIGURE = """
import os, tempfile
os.environ["BARRIERLAB_CACHE"] = tempfile.mkdtemp()
import barrierlab as bl
table = bl.sweep(["grid/cooperative", "grid/tuned"], participants=[2, 32, 64])
bl.plot(table, x="participants").figure.savefig(os.devnull, format="png")
"""

# Shares nothing with the lab: plain CuPy and CUDA events around one long loop.
STAND_ALONE = """
import cupy
from cupyx.profiler import benchmark
kernel = cupy.RawKernel('''#include <cooperative_groups.h>
extern "C" __global__ void loop(int rounds) {
  auto grid = cooperative_groups::this_grid();
  for (int i = 0; i < rounds; ++i) grid.sync();
}''', "loop", enable_cooperative_groups=True)
sms = cupy.cuda.Device().attributes["MultiProcessorCount"]
times = benchmark(kernel, ((sms,), (256,), (cupy.int32(20000),)), n_repeat=5, n_warmup=1).gpu_times
print(sorted(times[0])[2] / 20000 * 1e9)
"""


def python(program):
    return subprocess.run(
        [sys.executable, "-c", program], check=True, stdout=subprocess.PIPE
    ).stdout


def peak_megabytes(process):
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) // 1024


def timed_sweep(points, seed):
    start = time.perf_counter()
    table = bl.sweep(BARRIERS, participants=range(2, 2 + points // len(BARRIERS)), seed=seed)
    megabytes = peak_megabytes("self") + peak_megabytes(GPU_WORKER.call(os.getpid))
    print(f"{len(table)} points: {time.perf_counter() - start:.1f} s, {megabytes} MB", flush=True)
    return table.set_index(["barrier", "participants"])["median_ns"]


if __name__ == "__main__":
    start = time.perf_counter()
    python(FIRST_FIGURE)
    print(f"first figure, with nothing compiled: {time.perf_counter() - start:.1f} s")

    alone = float(python(STAND_ALONE))
    harness = bl.sweep(BARRIERS, participants=require_gpu().sm_count)["median_ns"][0]
    print(f"grid/cooperative: {harness:.0f} ns in the harness, {alone:.0f} ns alone")

    few, many = timed_sweep(50, seed=1), timed_sweep(500, seed=2)
    apart = (few / many - 1).abs().dropna()
    print(f"two runs differ by {apart.median():.1%} at the median point, {apart.max():.1%} at most")
