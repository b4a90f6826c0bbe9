"""Times the PTX executor on one launch of each of several grid barriers.

taskset -c 0,1 python benchmarks/executor_speed.py
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from barrierlab.checking.executor import Launch, Machine, Module
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of

SOURCE = Path(__file__).resolve().with_suffix(".cu")
# Blocks, threads per block and barriers: the reference, and ten times its work in two ways.
SHAPES = ((132, 256, 10), (132, 256, 100), (264, 1024, 13))


def measure(ptx: bytes, kernel: str, shape: tuple[int, int, int], seeds: int) -> str:
    blocks, threads, rounds = shape
    module, seconds = Module(ptx), []
    for seed in range(seeds):
        machine = Machine(module)
        data = machine.buffer("data", np.zeros(2 * blocks * threads, "u4"))
        count = machine.buffer("count", np.zeros(blocks, "u4"))
        launch = Launch(kernel, blocks, threads, [data.address, count.address, rounds])
        start = time.process_time()
        outcome = machine.run(launch, seed)
        seconds.append(time.process_time() - start)
        if outcome.finding:
            raise SystemExit(f"{kernel}: {outcome.finding.message}")
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return (
        f"{kernel:20} {blocks:4} x {threads:4} x {rounds:3} barriers: "
        f"median {np.median(seconds):6.2f} s, worst {max(seconds):6.2f} s, {peak_mib:5} MiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="schedules of each launch")
    parser.add_argument("--quick", action="store_true", help="leave out the larger launches")
    options = parser.parse_args()
    ptx = compile_program(program_of(SOURCE), "compute_90", ptx=True).read_bytes()
    # A process for each row keeps their peaks of memory apart.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for kernel in Module(ptx).kernels:
            for shape in SHAPES[:1] if options.quick else SHAPES:
                print(pool.submit(measure, ptx, kernel, shape, options.seeds).result(), flush=True)


if __name__ == "__main__":
    main()
