"""How long a verdict takes on the CPU, from the command line, with nothing of it compiled before.

taskset -c 0,1 python benchmarks/check_speed.py ["ARGUMENTS OF barrierlab check" ...]

The executor is built once for each cache, and that is timed apart. CPU time counts every process,
so on a busy machine it says more than the time on the clock.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
CHECKS = (
    "tests/correct/generation.cuh",
    "tests/cases/wait_notify.good.cuh",
    "tests/cases/flags_for_64.bad.cuh",
    "grid/tuned",
    "allreduce/tuned",
    "pipeline/bulk",
    "team/tuned",
    "tests/cases/last_block_acquire.good.cu --grid 4 --block 64",
    "tests/whole_kernels/program.cu --grid 2 --block 64 --arg count=100",
    "tests/whole_kernels/grid_sync.cu --grid 132 --block 256 --arg rounds=5",
)
BUILD = "from barrierlab.checking.exploring import load_executor; load_executor()"


def timed(label: str, arguments: list[str]) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    print(
        f"{time.perf_counter() - start:5.1f} s, {usage.ru_utime + usage.ru_stime:5.1f} s of CPU, "
        f"{usage.ru_maxrss // 1024:4} MiB, status {os.waitstatus_to_exitcode(status)}: {label}",
        flush=True,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["BARRIERLAB_CACHE"] = cache
        timed("building the executor", ["-c", BUILD])
        for check in sys.argv[1:] or CHECKS:
            timed(check, ["-m", "barrierlab", "check", "--on=cpu", *shlex.split(check)])
