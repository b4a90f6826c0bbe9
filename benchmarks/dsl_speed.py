"""Latency per round of one kernel in C++, Triton and numba-cuda, and on Inductor's barrier.

Needs an NVIDIA GPU and PyTorch. Every kernel leaves its number of rounds in `x`, which is checked.
The latency is the difference between a long and a short launch, so no launch cost is in it.
"""

import statistics
from collections.abc import Callable
from pathlib import Path

import cupy
import numpy as np
import torch
from dsl_rounds import in_numba, in_triton

import barrierlab as bl
from barrierlab.dsl import numba, triton

KERNELS = ("bare", "with_data", "float_sum")
THREADS = 256
SHORT, LONG = 500, 4500
SAMPLES = 9

Launch = Callable[[int], None]


def contenders(name: str, x: cupy.ndarray, blocks: int) -> dict[str, Launch]:
    cpp = bl.Kernel(Path(__file__).parent / "dsl_rounds/rounds.cu", name)
    cpp_states = cpp.new_states()
    numba_state = numba.new_state()

    def on_triton(ours: bool) -> Launch:
        kernel, state, tensor = getattr(in_triton, name), triton.new_state(), torch.as_tensor(x)
        options = {"THREADS": THREADS, "BLOCKS": blocks, "OURS": ours, "num_warps": THREADS // 32}
        return lambda rounds: triton.launch(kernel, blocks, tensor, rounds, state, **options)

    return {
        "C++": lambda rounds: cpp(blocks, THREADS, x, rounds, *cpp_states),
        "Triton": on_triton(ours=True),
        "numba-cuda": lambda rounds: numba.launch(
            getattr(in_numba, name), blocks, THREADS, x, np.int32(rounds), numba_state
        ),
        "Triton on x_grid_barrier": on_triton(ours=False),
    }


def time_ns(launch: Launch, rounds: int, x: cupy.ndarray) -> float:
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    x.fill(0)
    start.record()
    launch(rounds)
    end.record()
    end.synchronize()
    np.testing.assert_allclose(x[: x.size // 2].get(), rounds, rtol=1e-3)
    return 1e6 * cupy.cuda.get_elapsed_time(start, end)


def compare(name: str, launches: dict[str, Launch], x: cupy.ndarray) -> None:
    samples: dict[str, list[float]] = {label: [] for label in launches}
    for _ in range(SAMPLES):
        for label, launch in launches.items():
            time_ns(launch, SHORT, x)  # compiles, and warms the host's path to the launch
            short = time_ns(launch, SHORT, x)
            samples[label].append((time_ns(launch, LONG, x) - short) / (LONG - SHORT))
    medians = {label: statistics.median(times) for label, times in samples.items()}
    for label, ns in medians.items():
        print(f"{name:10} {label:25} {ns:6.0f} ns  {ns / medians['C++']:.2f} of C++", flush=True)


def main() -> None:
    card = torch.cuda.get_device_properties()
    blocks = card.multi_processor_count
    print(f"{card.name}, {blocks} blocks of {THREADS} threads")
    x = cupy.zeros(2 * blocks * THREADS, "f4")
    for name in KERNELS:
        compare(name, contenders(name, x, blocks), x)


if __name__ == "__main__":
    main()
