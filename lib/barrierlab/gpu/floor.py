"""Launching the kernels of harness/floor.cuh."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..families import Shape
from . import driver
from .runner import memory

SAMPLES, STEPS = 11, 128


def step_times(cubin: Path, name: str, launch: Mapping[str, int | None]) -> np.ndarray:
    """Nanoseconds a step, for each sample. With no `offset`, the kernel gets no word."""
    kernel, own, on = driver.load(cubin).kernel(name), memory(0), driver.stream()
    word = 0 if launch["offset"] is None else own.arena.data.ptr + launch["offset"]
    arguments = [np.uint64(own.round_ends), np.uint32(SAMPLES), np.uint32(STEPS), np.uint64(word)]
    shape = Shape(1, 1)
    if peer := launch.get("peer"):
        # So much shared memory that no two blocks share an SM.
        card = driver.card()
        shape = Shape(card.sm_count, 32, shared_bytes=card.shared_bytes_per_block)
        kernel.resident_blocks(shape)
        arguments.append(np.uint32(peer))
    if word:
        driver.zero(word, 256, on)
    kernel.launch(shape, arguments, on)
    driver.wait(on)
    return np.diff(driver.read(own.round_ends, "u8", SAMPLES + 1)) / STEPS
