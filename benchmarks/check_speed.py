"""How long a verdict takes, and in how much memory, with nothing compiled beforehand.

taskset -c 0,1 python benchmarks/check_speed.py      on two cores; adds the GPU if there is one
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from barrierlab.run.hardware import gpu

PLAIN_CUDA = str(Path(__file__).parents[1] / "tests/correct/generation.cuh")


def cold(on: str, barriers: str) -> None:
    line = [sys.executable, "-m", "barrierlab", "check", "--on", on, barriers]
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        done = subprocess.run(
            line, env={**os.environ, "BARRIERLAB_CACHE": cache}, capture_output=True
        )
        seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(
        f"{barriers[-22:]:22} on the {on}: {seconds:5.1f} s, exit status {done.returncode}, "
        f"largest process so far {megabytes} MB",
        flush=True,
    )


if __name__ == "__main__":
    for on in ("cpu", "gpu") if gpu() else ("cpu",):
        for barriers in sys.argv[1:] or (
            PLAIN_CUDA,
            "grid/tuned",
            "allreduce/tuned",
            "team/by_size",
            "*",
        ):
            cold(on, barriers)
