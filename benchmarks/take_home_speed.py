"""Each example's way of building and launching, timed beside bl.sweep's figure.

    python benchmarks/take_home_speed.py [cupy] [nvcc] [torch]

The examples run unchanged, but for their kernel: bare_rounds.cuh stands in for smooth.cuh.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import barrierlab as bl
from barrierlab.run.hardware import require_gpu
from barrierlab.spec.paths import cache_dir

HERE = Path(__file__).resolve().parent
BARRIERS = ["grid/tuned", "allreduce/tuned"]
NVCC = [
    "nvcc",
    "-std=c++17",
    "-arch=native",
    f"-I{bl.include_dir()}",
    "from_nvcc.cu",
    "-o",
    "smooth",
]
COMMANDS = {
    "cupy": [[sys.executable, "from_cupy.py"]],
    "nvcc": [NVCC, ["./smooth"]],
    "torch": [[sys.executable, "from_torch.py"]],
}


def main(interfaces: list[str]) -> None:
    folder = shutil.copytree(HERE.parent / "examples", cache_dir() / "examples", dirs_exist_ok=True)
    shutil.copy2(HERE / "bare_rounds.cuh", folder / "smooth.cuh")
    swept = bl.sweep(BARRIERS, participants=require_gpu().sm_count).set_index("barrier")[
        "median_ns"
    ]
    for interface in interfaces:
        for command in COMMANDS[interface]:
            done = subprocess.run(
                command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True
            )
        for barrier, ns in zip(BARRIERS, map(float, done.stdout.split()[-2:]), strict=True):
            print(
                f"{interface:6}{barrier:16}{ns:6.0f} ns, against {swept[barrier]:.0f} ns "
                f"from bl.sweep ({ns / swept[barrier] - 1:+.1%})",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or list(COMMANDS))
