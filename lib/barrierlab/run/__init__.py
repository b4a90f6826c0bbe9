"""Compiling, checking and timing on a GPU. The rest of the core calls no vendor library."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

if Path(sys.prefix, "conda-meta").is_dir():
    # CuPy and NVRTC are found through it, and an environment never activated has not set it.
    os.environ["CONDA_PREFIX"] = sys.prefix

# A `Worker.iterate` or its like, and what makes a task's runner in the processes that it calls.
Launcher = tuple[Callable[..., Iterator[Any]], Callable[..., Any]]
# For a task over MPI. The package's root sets it, so that the core needs no MPI.
launch_ranks: Callable[[Any], Launcher]
