"""python from_cupy.py"""

from pathlib import Path

import cupy

import barrierlab as bl

smooth = bl.Kernel(Path(__file__).with_name("smooth.cuh"), "smooth")
states = smooth.new_states()
x = cupy.arange(2 * smooth.sm_count * 256, dtype="float32")
smooth(smooth.sm_count, 256, x, 10, *states)
print(*x[:2].get())
