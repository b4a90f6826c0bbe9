"""Code that runs inside the worker. Nothing outside this package imports CuPy."""

from ..compiler import nvrtc

nvrtc()  # in a conda environment that was never activated, importing CuPy needs what this sets
